//go:build unix

package systemtest

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

// A backend is a place for replicas to share their state.
type backend struct {
	name       string
	storageURL func(testenv.Bucket) string // nil for SQLite and blobs in one folder
}

var (
	sharedFolder  = backend{"shared-folder", nil}
	postgresS3    = backend{"postgres-s3", testenv.Bucket.S3URL}
	postgresMinIO = backend{"postgres-minio", testenv.Bucket.MinIOURL}

	everyBackend = []backend{sharedFolder, postgresS3, postgresMinIO}
	everyCatalog = []backend{sharedFolder, postgresS3}
	everyDriver  = []backend{postgresS3, postgresMinIO}
)

// A cluster is an origin, a catalog, its storage and the replicas started on them.
// The replicas share a data folder on every backend, so that each can clear away another's temporary files.
type cluster struct {
	settings // of the replicas yet to start
	backend  backend
	origin   *testenv.Origin
	replicas []*replica

	// These look behind the service's back.
	db     *sql.DB
	bucket testenv.Bucket
	s3     *minio.Core // nil for a folder
}

// each runs f as a parallel subtest on a new cluster of each backend.
func each(t *testing.T, backends []backend, f func(*testing.T, *cluster)) {
	for _, b := range backends {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			f(t, newCluster(t, b, t.TempDir()))
		})
	}
}

func newCluster(t *testing.T, b backend, dataDir string) *cluster {
	t.Helper()
	c := &cluster{settings: settings{DataDir: dataDir}, backend: b, origin: testenv.NewOrigin(t)}
	driver, source := "sqlite", "file:"+filepath.Join(dataDir, "catalog.db")+"?_pragma=busy_timeout(30000)&_txlock=immediate"
	var err error
	if b.storageURL != nil {
		c.Database, c.bucket = testenv.Postgres(t), testenv.MinIO(t)
		c.Storage = b.storageURL(c.bucket)
		driver, source = "pgx", c.Database
		c.s3, err = minio.NewCore(c.bucket.Endpoint, &minio.Options{Creds: credentials.NewEnvAWS()})
		check(t, err)
	}
	c.db, err = sql.Open(driver, source)
	check(t, err)
	c.db.SetMaxIdleConns(0) // All the clusters share one Postgres, and its limit on connections.
	t.Cleanup(func() { c.db.Close() })
	return c
}

// start starts n replicas at once.
func (c *cluster) start(t *testing.T, n int) []*replica {
	t.Helper()
	started := make([]*replica, n)
	for i := range started {
		started[i] = launch(t, c.settings)
	}
	for _, r := range started {
		r.awaitListening(t)
	}
	c.replicas = append(c.replicas, started...)
	return started
}

// startOne starts a replica whose settings differ by the changes.
func (c *cluster) startOne(t *testing.T, changes ...func(*settings)) *replica {
	t.Helper()
	s := c.settings
	for _, change := range changes {
		change(&s)
	}
	r := launch(t, s)
	r.awaitListening(t)
	c.replicas = append(c.replicas, r)
	return r
}

// column returns the one column of a query of the catalog, sorted.
func (c *cluster) column(t *testing.T, query string) (values []string) {
	t.Helper()
	rows, err := c.db.QueryContext(t.Context(), query)
	check(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		check(t, rows.Scan(&value))
		values = append(values, value)
	}
	check(t, rows.Err())
	slices.Sort(values)
	return values
}

// objects returns the key of everything in storage but its id, sorted.
func (c *cluster) objects(t *testing.T) (keys []string) {
	t.Helper()
	if c.s3 == nil {
		check(t, fs.WalkDir(os.DirFS(filepath.Join(c.DataDir, "blobs")), ".", func(key string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				keys = append(keys, key)
			}
			return err
		}))
	} else {
		for object := range c.s3.ListObjectsIter(t.Context(), c.bucket.Name, minio.ListObjectsOptions{Recursive: true}) {
			check(t, object.Err)
			keys = append(keys, object.Key)
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(keys, func(key string) bool { return key == "larder-id" })
}

// leftovers describes whatever is in the catalog, in storage or on disk that neither a blob nor a live replica needs.
func (c *cluster) leftovers(t *testing.T) error {
	t.Helper()
	if keys := c.column(t, `SELECT object_key FROM loose_objects`); len(keys) > 0 {
		return fmt.Errorf("loose objects are left: %s", strings.Join(keys, ", "))
	}
	if diff := cmp.Diff(c.column(t, `SELECT object_key FROM blobs`), c.objects(t)); diff != "" {
		return fmt.Errorf("the catalog (-) and storage (+) differ:\n%s", diff)
	}
	folders, err := filepath.Glob(filepath.Join(c.DataDir, "tmp", "process-*"))
	check(t, err)
	if live := slices.DeleteFunc(slices.Clone(c.replicas), (*replica).dead); len(folders) != len(live) {
		return fmt.Errorf("%d live replicas have the temporary folders %s", len(live), folders)
	}
	return nil
}

// wantTidy checks that one collection leaves nothing over.
func (c *cluster) wantTidy(t *testing.T, r *replica) {
	t.Helper()
	_, err := r.Collect(t.Context(), api.CollectRequest{})
	check(t, err)
	check(t, c.leftovers(t))
	r.wantSound(t)
}

// wantSound checks that every blob hashes as it should.
func (r *replica) wantSound(t *testing.T) {
	t.Helper()
	report, err := r.Check(t.Context(), api.CheckRequest{}, nil)
	check(t, err)
	if len(report.Findings) > 0 || report.Unknown > 0 || report.Blobs == 0 {
		t.Errorf("check: %+v", report)
	}
}
