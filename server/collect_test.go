package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func briefGrace(c *Config) { c.Grace = 200 * time.Millisecond }

// has reports whether storage has an object of a blob, without using the blob.
func (f *fixture) has(d digest.Digest) bool {
	f.t.Helper()
	for _, object := range f.objects() {
		if got, _ := object.Key.Digest(); got == d {
			return true
		}
	}
	return false
}

// outlastGrace waits until no promise covers the blobs.
func (f *fixture) outlastGrace(digests ...digest.Digest) {
	f.t.Helper()
	eventually(f.t, "the grace period ends", func() bool {
		return !slices.ContainsFunc(digests, func(d digest.Digest) bool {
			b, err := f.service.catalog.Blob(f.t.Context(), d)
			return err == nil && b.Kept > 0
		})
	})
}

func (f *fixture) gc(req api.CollectRequest) *api.Collection {
	f.t.Helper()
	done, err := f.Collect(f.t.Context(), req)
	if err != nil {
		f.t.Fatal(err)
	}
	return done
}

func TestCollectionTakesOnlyWhatNothingKeeps(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, briefGrace, func(c *Config) { c.KeepRevisions = 2 }), testenv.NewOrigin(t)
		dropped, _ := publish(origin, "/1", 1, 100)
		earlier, earlierBody := publish(origin, "/2", 2, 100)
		current, currentBody := publish(origin, "/3", 3, 100)
		for _, a := range []api.Artifact{dropped, earlier, current} {
			f.complete("team", a)
		}
		uploaded, _ := f.upload(4, 100)
		f.outlastGrace(dropped.SHA256, earlier.SHA256, current.SHA256, digest.Of(uploaded))

		if done := f.gc(api.CollectRequest{}); done.Blobs != 0 {
			t.Errorf("within --retain, collected %s", asJSON(done))
		}
		for _, dryRun := range []bool{true, false} {
			done := f.gc(api.CollectRequest{DryRun: dryRun, OlderThan: "0s"})
			if done.Blobs != 1 || done.Size != 100 || done.Collected[0].SHA256 != dropped.SHA256 || f.has(dropped.SHA256) != dryRun {
				t.Errorf("got %s", asJSON(done))
			}
		}
		for _, body := range [][]byte{earlierBody, currentBody, uploaded} {
			f.wantBlob(body)
		}
		f.result(dropped, api.ResultFetched)
	})
}

func TestNothingOverridesTheGracePeriod(t *testing.T) {
	f, origin := start(t, testenv.Backend{}, func(c *Config) { c.MaxSize = 1 }), testenv.NewOrigin(t)
	a, body := publish(origin, "/a", 1, 100)
	f.complete("", a)
	f.gc(api.CollectRequest{OlderThan: "0s"})
	if p := decode[api.Problem](t, f.do("DELETE", "/v1/blobs/"+a.SHA256.String(), ""), http.StatusConflict); !strings.Contains(p.Detail, "promised") {
		t.Errorf("got %s", asJSON(p))
	}
	f.wantBlob(body)
}

func TestLeastRecentlyUsedGoBeyondMaxSize(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, briefGrace), testenv.NewOrigin(t)
		oldest, body := publish(origin, "/1", 1, 100)
		middle, _ := publish(origin, "/2", 2, 100)
		newest, _ := publish(origin, "/3", 3, 100)
		for _, a := range []api.Artifact{oldest, middle, newest} {
			f.complete("", a)
		}
		f.outlastGrace(newest.SHA256)
		f.wantBlob(body) // A download is a use.
		f.outlastGrace(oldest.SHA256)

		f.config.MaxSize = 250
		f = f.restart()
		eventually(t, "the timer collects", func() bool { return !f.has(middle.SHA256) })
		if done := f.gc(api.CollectRequest{}); done.Blobs != 0 || !f.has(oldest.SHA256) || !f.has(newest.SHA256) {
			t.Errorf("more went than had to: storage has %v", f.objects())
		}
	})
}

func TestRemoveTakesAnUploadButNothingInARevision(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f := start(t, b, briefGrace)
		body, path := f.upload(1, 100)
		f.complete("team", api.Artifact{SHA256: digest.Of(body)})
		f.outlastGrace(digest.Of(body))
		if p := decode[api.Problem](t, f.do("DELETE", path, ""), http.StatusConflict); !strings.Contains(p.Detail, "team@1") {
			t.Errorf("got %s", asJSON(p))
		}
		if err := f.DeleteSet(t.Context(), "team"); err != nil {
			t.Fatal(err)
		}
		decode[api.Blob](t, f.do("DELETE", path, ""), http.StatusOK)
		decode[api.Problem](t, f.do("DELETE", path, ""), http.StatusNotFound)
		if objects := f.objects(); len(objects) != 0 {
			t.Errorf("storage has %v", objects)
		}
	})
}

func TestObjectKeyIsUsedOnce(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, briefGrace), testenv.NewOrigin(t)
		a, body := publish(origin, "/a", 1, 100)
		f.complete("", a)
		old := f.objects()[0].Key
		f.outlastGrace(a.SHA256)

		// A collector condemns the blob and stalls. Its delete arrives after the blob has been fetched again.
		if taken, err := f.service.catalog.Condemn(t.Context(), []digest.Digest{a.SHA256}); err != nil || len(taken) != 1 {
			t.Fatalf("condemned %v, %v", taken, err)
		}
		f.result(a, api.ResultFetched)
		if err := f.store().Delete(t.Context(), old); err != nil {
			t.Fatal(err)
		}
		f.gc(api.CollectRequest{})
		origin.Stop()
		f.wantBlob(body)
		if objects := f.objects(); len(objects) != 1 || objects[0].Key == old {
			t.Errorf("storage has %v", objects)
		}
	})
}
