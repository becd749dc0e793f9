//go:build unix

package systemtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// An outage is a replica with one blob in the set prod and a batch half-way through its download,
// which has just lost Postgres or MinIO.
type outage struct {
	*replica
	link           *proxy
	held, fetching api.Artifact
	batch          string
	finishDownload func()
}

func (c *cluster) cutOff(t *testing.T, newProxy func(*testing.T) (*proxy, func(*settings))) outage {
	t.Helper()
	link, throughProxy := newProxy(t)
	o := outage{replica: c.startOne(t, throughProxy), link: link, held: publish(c.origin, 1, 1000), fetching: publish(c.origin, 2, 100_000)}
	o.ensure(t, list("prod", o.held))
	var halfWay <-chan struct{}
	halfWay, o.finishDownload = c.origin.Gate(o.fetching.Name)
	o.batch = o.begin(t, list("prod", o.held, o.fetching))
	await(t, halfWay, "half of the download")
	link.cut()
	return o
}

// wantUnavailable checks that a request is refused with a 503 problem that says why.
func (o outage) wantUnavailable(t *testing.T, method, path string, body []byte) {
	t.Helper()
	status, reply, err := o.do(t.Context(), method, path, http.Header{"Content-Type": {"application/json"}}, body)
	check(t, err)
	var p api.Problem
	if json.Unmarshal(reply, &p) != nil || status != http.StatusServiceUnavailable || !p.Code.Valid() || p.Detail == "" {
		t.Errorf("%s %s: got %d %s, want a 503 problem", method, path, status, reply)
	}
}

// wantDown checks what holds whichever part is down.
func (o outage) wantDown(t *testing.T) {
	t.Helper()
	upload := []byte("an upload")
	o.wantUnavailable(t, http.MethodGet, "/readyz", nil)
	o.wantUnavailable(t, http.MethodGet, "/v1/blobs/"+o.held.SHA256.String(), nil)
	o.wantUnavailable(t, http.MethodPut, "/v1/blobs/"+digest.Of(upload).String(), upload)
	if status, _, err := o.get(t.Context(), "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz: got %d, %v; a restart would not help, so want 200", status, err)
	}
}

func (o outage) end(t *testing.T) {
	t.Helper()
	o.link.restore()
	eventually(t, func() error {
		if status, reply, _ := o.get(t.Context(), "/readyz"); status != http.StatusOK {
			return fmt.Errorf("/readyz: %d %s", status, reply)
		}
		return nil
	})
}

// wantRecovered checks that the set has moved, and that the outage was not taken for the loss of a blob.
func (o outage) wantRecovered(t *testing.T, c *cluster) {
	t.Helper()
	o.wantProd(t, 2, o.held, o.fetching)
	if n := c.origin.RequestsFor(o.held.Name); n != 1 {
		t.Errorf("the blob that was held all along was asked for %d times", n)
	}
	c.wantTidy(t, o.replica)
}

func TestBatchOutlivesAnOutageOfPostgres(t *testing.T) {
	t.Parallel()
	each(t, []backend{postgresS3}, func(t *testing.T, c *cluster) {
		o := c.cutOff(t, c.proxyCatalog)
		o.wantDown(t)
		o.wantUnavailable(t, http.MethodGet, "/v1/sets/prod", nil)
		o.wantUnavailable(t, http.MethodPost, "/v1/ensure", fmt.Appendf(nil, `{"artifacts": [{"sha256": "%s"}]}`, o.held.SHA256))
		o.finishDownload()
		o.awaitLog(t, batchGivenUp)

		o.end(t)
		wantStatus(t, o.outcome(t, o.batch), api.BatchCompleted)
		o.wantRecovered(t, c)
	})
}

func TestBatchOutlivesAnOutageOfStorage(t *testing.T) {
	t.Parallel()
	each(t, everyDriver, func(t *testing.T, c *cluster) {
		o := c.cutOff(t, c.proxyStorage)
		o.wantDown(t)

		o.end(t)
		o.finishDownload()
		wantStatus(t, o.outcome(t, o.batch), api.BatchCompleted)
		o.wantRecovered(t, c)
	})
}

func TestBatchThatCannotStoreFailsAsRetryable(t *testing.T) {
	t.Parallel()
	each(t, everyDriver, func(t *testing.T, c *cluster) {
		o := c.cutOff(t, c.proxyStorage)
		o.finishDownload()
		if retryable := wantFailure(t, o.outcome(t, o.batch), api.CodeStorageError); !retryable {
			t.Error("the failure is not retryable")
		}

		o.end(t)
		o.wantProd(t, 1, o.held)
		o.ensure(t, list("prod", o.held, o.fetching))
		o.wantRecovered(t, c)
	})
}

// diskSize is the size of a disk that is to fill.
const diskSize = 4 << 20

// smallDisk returns a folder on a file system of its own, or skips the test.
func smallDisk(t *testing.T, dir string) string {
	t.Helper()
	check(t, os.MkdirAll(dir, 0o700))
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprint("size=", diskSize), "tmpfs", dir).CombinedOutput(); err != nil {
		testenv.Skip(t, fmt.Sprintf("cannot mount a tmpfs, which needs root: %v: %.60q", err, out))
	}
	t.Cleanup(func() {
		if out, err := exec.Command("umount", dir).CombinedOutput(); err != nil {
			t.Errorf("umount: %v: %s", err, out)
		}
	})
	return dir
}

func TestFullDiskIsAStorageErrorAndDamagesNothing(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T) *cluster{
		"data-folder": func(t *testing.T) *cluster { return newCluster(t, sharedFolder, smallDisk(t, t.TempDir())) },
		"blob-folder": func(t *testing.T) *cluster {
			dir := t.TempDir()
			smallDisk(t, filepath.Join(dir, "blobs"))
			return newCluster(t, sharedFolder, dir)
		},
		"file-size-limit": func(t *testing.T) *cluster {
			c := newCluster(t, sharedFolder, t.TempDir())
			c.SmallFiles = true
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := prepare(t)
			r, held := c.startOne(t), publish(c.origin, 1, 100_000)
			r.ensure(t, list("prod", held))

			batch, err := r.Ensure(t.Context(), list("prod", held, publish(c.origin, 2, 2*diskSize)), nil)
			check(t, err)
			wantFailure(t, batch, api.CodeStorageError)
			upload := testenv.Bytes(3, 2*diskSize)
			_, err = r.Upload(t.Context(), digest.Of(upload), bytes.NewReader(upload), int64(len(upload)), api.UploadOptions{})
			if !refused(err, http.StatusServiceUnavailable) {
				t.Errorf("upload: got %v, want a 503", err)
			}
			r.wantProd(t, 1, held)

			// This fits only if the failures gave their space back.
			next := publish(c.origin, 4, diskSize/4)
			r.ensure(t, list("prod", next))
			r.wantProd(t, 2, next)
			c.wantTidy(t, r)
		})
	}
}
