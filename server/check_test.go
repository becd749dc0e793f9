package server

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/store"
	"github.com/larder-cache/larder/internal/testenv"
)

// plant writes an object behind the service's back, in place of any that has the key. Nil bytes only remove.
func (f *fixture) plant(key store.Key, body []byte) {
	f.t.Helper()
	s := f.store()
	err := s.Delete(f.t.Context(), key)
	if err == nil && body != nil {
		name := filepath.Join(f.t.TempDir(), "object")
		if err := os.WriteFile(name, body, 0o600); err != nil {
			f.t.Fatal(err)
		}
		var file *os.File
		if file, err = os.Open(name); err == nil {
			defer file.Close()
			err = s.Put(f.t.Context(), key, file, int64(len(body)))
		}
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

// spoil replaces the object of a blob.
func (f *fixture) spoil(d digest.Digest, body []byte) {
	f.t.Helper()
	b, err := f.service.catalog.Blob(f.t.Context(), d)
	if err != nil {
		f.t.Fatal(err)
	}
	f.plant(store.Key(b.Key), body)
}

func (f *fixture) check(req api.CheckRequest) *api.CheckReport {
	f.t.Helper()
	report, err := f.Check(f.t.Context(), req, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	return report
}

func flipped(body []byte) []byte {
	other := bytes.Clone(body)
	other[len(other)/2] ^= 1
	return other
}

func TestNoWrongBytesOut(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f := start(t, b)
		seed := uint64(0)
		for _, size := range []int{10, 3 << 20} {
			for _, headers := range [][]string{nil, {"Range", "bytes=0-4"}, {"Range", "bytes=5-", "If-Range", `"other"`}} {
				seed++
				body, path := f.upload(seed, size)
				f.spoil(digest.Of(body), flipped(body))
				if r := f.do("GET", path, "", headers...); r.err == nil && r.status < http.StatusBadRequest {
					t.Errorf("%d bytes, %q: a damaged blob completed a %d", size, headers, r.status)
				}
				decode[api.Problem](t, f.do("GET", path, ""), http.StatusNotFound)
				f.upload(seed, size)
				f.wantBlob(body)
			}
		}
	})
}

func TestVerifiedFileThatChangesIsHashedAgain(t *testing.T) {
	f := start(t, testenv.Backend{})
	body, path := f.upload(1, 100_000)
	eventually(t, "the file goes out unhashed", func() bool {
		f.wantBlob(body)
		content, err := f.service.cache.Open(t.Context(), digest.Of(body))
		if err != nil {
			t.Fatal(err)
		}
		defer content.Close()
		_, direct := content.(*os.File)
		return direct
	})
	name := filepath.Join(f.config.DataDir, "blobs", string(f.objects()[0].Key))
	before, err := os.Stat(name)
	if err == nil {
		err = os.WriteFile(name, flipped(body), 0o600)
	}
	if err == nil {
		err = os.Chtimes(name, before.ModTime(), before.ModTime())
	}
	if err != nil {
		t.Fatal(err)
	}
	if r := f.do("GET", path, ""); r.err == nil && r.status == http.StatusOK {
		t.Error("the changed file completed a 200")
	}
}

func TestHitIsReal(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		lost, _ := publish(origin, "/lost", 1, 100)
		short, body := publish(origin, "/short", 2, 100)
		f.complete("team", lost, short)
		f.spoil(lost.SHA256, nil)
		f.spoil(short.SHA256, body[:99])
		f = f.restart() // It forgets what it lately confirmed.
		f.result(lost, api.ResultFetched)
		f.result(api.Artifact{SHA256: short.SHA256}, api.ResultFetched)
		if objects := f.objects(); len(objects) != 2 {
			t.Errorf("storage has %v", objects)
		}
	})
}

func TestUnmountedDiskHasLostNothing(t *testing.T) {
	f := start(t, testenv.Backend{})
	body, path := f.upload(1, 100)
	blobs := filepath.Join(f.config.DataDir, "blobs")
	if err := os.Rename(blobs, blobs+".away"); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(blobs, 0o700); err != nil {
		t.Fatal(err)
	}
	decode[api.Problem](t, f.do("GET", path, ""), http.StatusServiceUnavailable)
	decode[api.Problem](t, f.do("POST", "/v1/ensure", `{"artifacts": []}`), http.StatusServiceUnavailable)
	if err := os.Remove(blobs); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(blobs+".away", blobs); err != nil {
		t.Fatal(err)
	}
	f.wantBlob(body)
}

func TestCheckFindsAndRepairs(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		sound, _ := publish(origin, "/sound", 1, 100)
		damaged, damagedBody := publish(origin, "/damaged", 2, 100)
		f.complete("team", sound, damaged)
		upload, _ := f.upload(3, 100)
		f.spoil(damaged.SHA256, flipped(damagedBody))
		f.spoil(digest.Of(upload), nil)

		for _, repair := range []bool{false, true} {
			report := f.check(api.CheckRequest{Repair: repair})
			found := map[digest.Digest]api.Finding{}
			for _, finding := range report.Findings {
				found[finding.SHA256] = finding
			}
			d, l := found[damaged.SHA256], found[digest.Of(upload)]
			if report.Blobs != 3 || len(found) != 2 || d.Fault != api.FaultDamaged || d.Repaired != repair ||
				l.Fault != api.FaultLost || l.Repaired || strings.Contains(l.Detail, "larder put") != repair {
				t.Errorf("repair=%v: got %s", repair, asJSON(report))
			}
		}
		f.wantBlob(damagedBody)
		if s, err := f.Status(t.Context()); err != nil || s.FaultyBlobs != 1 || s.Blobs != 2 {
			t.Errorf("the status is %s, %v", asJSON(s), err)
		}

		f.spoil(digest.Of(upload), upload) // from a backup
		if report := f.check(api.CheckRequest{}); len(report.Findings) != 0 {
			t.Errorf("got %s", asJSON(report))
		}
		f.wantBlob(upload)
	})
}

func TestServingHealsFromAKnownSource(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, body := publish(origin, "/a", 1, 100)
	f.complete("", a)
	f.spoil(a.SHA256, nil)
	f.wantBlob(body)

	f.spoil(a.SHA256, nil)
	f.result(api.Artifact{URL: origin.URL + "/dead", SHA256: a.SHA256}, api.ResultFetched)

	f.spoil(a.SHA256, nil)
	origin.Serve("/a", []byte("a newer version"))
	before := origin.Requests()
	for range 3 {
		decode[api.Problem](t, f.do("GET", "/v1/blobs/"+a.SHA256.String(), ""), http.StatusNotFound)
	}
	if n := origin.Requests() - before; n != 1 {
		t.Errorf("a repair that fails cost the origin %d requests", n)
	}
}

func TestScrubRepairsUnasked(t *testing.T) {
	f, origin := start(t, testenv.Backend{}, func(c *Config) { c.ScrubInterval = 20 * time.Millisecond }), testenv.NewOrigin(t)
	a, body := publish(origin, "/a", 1, 100)
	f.complete("", a)
	f.spoil(a.SHA256, flipped(body))
	eventually(t, "the scrub repairs it", func() bool { return strings.Contains(f.log.String(), "blob is repaired") })
	origin.Stop()
	f.wantBlob(body)
}

func TestUnknownIsNotGarbage(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, briefGrace), testenv.NewOrigin(t)
		a, body := publish(origin, "/a", 1, 100)
		f.complete("", a)
		f.plant(store.NewKey(a.SHA256), body)
		f.plant(store.NewKey(digest.Of([]byte("claimed"))), []byte("other"))
		f.gc(api.CollectRequest{})
		if report := f.check(api.CheckRequest{Repair: true}); report.Unknown != 2 || len(f.objects()) != 3 {
			t.Errorf("got %s, and storage has %v", asJSON(report), f.objects())
		}

		// The catalog is lost.
		f.stop()
		config := Config{DataDir: t.TempDir(), Storage: f.service.config.storageURL(), Grace: f.config.Grace}
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "check --adopt") {
			t.Fatalf("a new catalog on the old storage: %v", err)
		}
		config.Adopt = true
		f = open(t, config)
		if report := f.check(api.CheckRequest{Adopt: true}); report.Adopted != 2 || report.Unknown != 1 || len(report.Findings) != 1 {
			t.Errorf("got %s", asJSON(report))
		}
		f.config.Adopt = false
		f = f.restart()
		f.outlastGrace(a.SHA256)
		f.gc(api.CollectRequest{OlderThan: "0s"})
		f.wantBlob(body)
		if objects := f.objects(); len(objects) != 2 {
			t.Errorf("storage has %v, want the blob and the object that is not its hash", objects)
		}
	})
}

func TestOneBadObjectHoldsNoOtherUp(t *testing.T) {
	f, origin := start(t, testenv.Backend{}, briefGrace), testenv.NewOrigin(t)
	bad, _ := publish(origin, "/bad", 1, 4096)
	other, body := publish(origin, "/other", 2, 100)
	f.complete("", bad)
	// A link to itself can be neither opened nor looked up.
	name := filepath.Join(f.config.DataDir, "blobs", string(f.objects()[0].Key))
	noError(t, os.Remove(name))
	noError(t, os.Symlink(name, name))
	f.complete("", other)
	f.spoil(other.SHA256, flipped(body))
	report := f.check(api.CheckRequest{Repair: true})
	if text := asJSON(report); len(report.Findings) != 2 || !strings.Contains(text, `"unreadable"`) || !strings.Contains(text, `"repaired":true`) {
		t.Errorf("got %s", text)
	}

	// A folder that is not empty cannot be deleted.
	noError(t, os.Remove(name))
	noError(t, os.MkdirAll(filepath.Join(name, "inside"), 0o700))
	for range 2 {
		f.complete("", other)
		f.outlastGrace(bad.SHA256, other.SHA256)
		if _, err := f.Collect(t.Context(), api.CollectRequest{OlderThan: "0s"}); err == nil || f.has(other.SHA256) {
			t.Errorf("the collection gave %v, and storage has %v", err, f.objects())
		}
	}
}
