//go:build unix

package systemtest

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// A damage returns what an object becomes; nil removes it.
type damage struct {
	name string
	do   func(data []byte) []byte
}

var (
	overwritten = damage{"overwritten", func(data []byte) []byte {
		data = bytes.Clone(data)
		data[len(data)/2] ^= 1
		return data
	}}
	cutShort = damage{"cut-short", func(data []byte) []byte { return data[:len(data)-1] }}
	removed  = damage{"removed", func([]byte) []byte { return nil }}
)

// tamper changes a blob's object behind the service's back. A file is changed in place.
func (c *cluster) tamper(t *testing.T, data []byte, how damage) {
	t.Helper()
	var key string
	check(t, c.db.QueryRowContext(t.Context(), `SELECT object_key FROM blobs WHERE digest = $1`, digest.Of(data).String()).Scan(&key))
	path := filepath.Join(c.DataDir, "blobs", key)
	var err error
	switch data = how.do(data); {
	case c.s3 == nil && data == nil:
		err = os.Remove(path)
	case c.s3 == nil:
		err = os.WriteFile(path, data, 0o600)
	case data == nil:
		err = c.s3.RemoveObject(t.Context(), c.bucket.Name, key, minio.RemoveObjectOptions{})
	default:
		_, err = c.s3.Client.PutObject(t.Context(), c.bucket.Name, key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	}
	check(t, err)
}

func TestDamagedBlobIsNeverServedAndTheNextEnsureHealsIt(t *testing.T) {
	test := func(diskCacheSize int64) func(*testing.T, *cluster) {
		return func(t *testing.T, c *cluster) {
			c.DiskCacheSize = diskCacheSize
			replicas := c.start(t, 2)
			warm, cold := replicas[0], replicas[1]
			var seed uint64
			for _, how := range []damage{overwritten, cutShort, removed} {
				// Whichever read comes first meets the damage; later ones know of it.
				for name, reader := range map[string]*replica{"warm": warm, "cold": cold} {
					for _, size := range []int{1000, 1 << 20} {
						seed++
						t.Run(fmt.Sprintf("%s/%s/%d", how.name, name, size), func(t *testing.T) {
							a, data := publish(c.origin, seed, size), testenv.Bytes(seed, size)
							warm.ensure(t, list("", a))
							warm.wantBlob(t, a.SHA256)
							warm.wantBlob(t, a.SHA256)

							// With its only known source gone, no read can repair the blob.
							c.origin.Remove(a.Name)
							c.tamper(t, data, how)
							reader.wantRightBytesOrNone(t, data)
							if cold.wantRightBytesOrNone(t, data) {
								t.Fatal("a replica with no copy served a blob that storage does not have")
							}

							a.URL = c.origin.Serve("moved/"+a.Name, data)
							if got := reader.ensure(t, list("", a)).Artifacts[0].Status; got != api.ResultFetched {
								t.Errorf("the next ensure says %s, want fetched", got)
							}
							warm.wantBlob(t, a.SHA256)
							cold.wantBlob(t, a.SHA256)
						})
					}
				}
			}
			c.wantTidy(t, cold)
		}
	}
	t.Run("no-disk-cache", func(t *testing.T) { each(t, everyBackend, test(-1)) })
	t.Run("disk-cache", func(t *testing.T) { each(t, everyDriver, test(1<<30)) })
}

// wantRightBytesOrNone asks for a blob whole and from its second byte on, and reports whether either reply completed.
// It checks no hash, as curl would not.
func (r *replica) wantRightBytesOrNone(t *testing.T, data []byte) (served bool) {
	t.Helper()
	for from, header := range []http.Header{{}, {"Range": {"bytes=1-"}}} {
		status, body, err := r.do(t.Context(), http.MethodGet, "/v1/blobs/"+digest.Of(data).String(), header, nil)
		if err != nil || status == http.StatusNotFound || status == http.StatusServiceUnavailable {
			continue
		}
		served = true
		if !bytes.Equal(body, data[from:]) {
			t.Errorf("a %d completed with %d wrong bytes", status, len(body))
		}
	}
	return served
}

func TestEnsureHealsALossThatNoReadHasMet(t *testing.T) {
	each(t, everyBackend, func(t *testing.T, c *cluster) {
		replicas := c.start(t, 2)
		for seed, how := range []damage{cutShort, removed} {
			a := publish(c.origin, uint64(seed), 1000)
			replicas[0].ensure(t, list("", a))
			c.tamper(t, testenv.Bytes(uint64(seed), 1000), how)
			if got := replicas[1].ensure(t, list("", a)).Artifacts[0].Status; got != api.ResultFetched {
				t.Errorf("%s: the next ensure says %s, want fetched", how.name, got)
			}
			replicas[0].wantBlob(t, a.SHA256)
		}
		c.wantTidy(t, replicas[0])
	})
}

func TestReadsAloneHealFromAKnownSource(t *testing.T) {
	each(t, everyBackend, func(t *testing.T, c *cluster) {
		r := c.startOne(t)
		for seed, how := range []damage{overwritten, cutShort, removed} {
			data := testenv.Bytes(uint64(seed), 1<<20)
			r.ensure(t, list("", publish(c.origin, uint64(seed), len(data))))
			c.tamper(t, data, how)
			r.wantRightBytesOrNone(t, data)
			r.wantBlob(t, digest.Of(data))
		}
		c.wantTidy(t, r)
	})
}
