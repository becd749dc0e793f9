package cache

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/filestamp"
	"github.com/larder-cache/larder/internal/metrics"
	"github.com/larder-cache/larder/internal/store"
	"github.com/larder-cache/larder/internal/testenv"
)

// The tests here need a cache's insides. The invariants are tested through the service, in package server.

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// open returns a cache on SQLite, and the folder of its objects.
func open(t *testing.T) (*Cache, string) {
	dir := t.TempDir()
	spool := must(fetch.OpenSpool(t.TempDir(), 1<<30))
	fetcher := must(fetch.New(fetch.Config{Spool: spool, AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}, HostConnections: 1}))
	cat := must(catalog.Open(t.Context(), catalog.Config{Dir: t.TempDir(), Grace: time.Hour}))
	c := must(Open(t.Context(), Config{
		Catalog: cat, Store: must(store.Open(t.Context(), "file://"+filepath.ToSlash(dir))), Spool: spool, Fetcher: fetcher,
		Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler), HostDownloads: 1,
	}))
	t.Cleanup(func() {
		c.Close()
		fetcher.Close()
		if err := errors.Join(cat.Close(), spool.Close()); err != nil {
			t.Error(err)
		}
	})
	return c, dir
}

func (c *Cache) mustFetch(t *testing.T, body []byte) catalog.Blob {
	u := must(fetch.ParseURL(testenv.NewOrigin(t).Serve("/a", body)))
	if outcome := must(c.Fetch(Artifact{URLs: []fetch.URL{u}, Digest: digest.Of(body)}).Wait(t.Context())); outcome.Failure != nil {
		t.Fatal(outcome.Failure)
	}
	return must(c.catalog.Blob(t.Context(), digest.Of(body)))
}

// watchedStore tells of each Put.
type watchedStore struct {
	store.Store
	putting func()
}

func (s watchedStore) Put(ctx context.Context, key store.Key, src *os.File, size int64) error {
	s.putting()
	return s.Store.Put(ctx, key, src, size)
}

func TestOnlyASmallFileGivesUpItsHostBeforeItIsStored(t *testing.T) {
	c, _ := open(t)
	var hosts int
	c.store = watchedStore{c.store, func() { hosts = len(c.slots.hosts) }}
	for size, want := range map[int]int{smallFile: 0, smallFile + 1: 1} {
		if c.mustFetch(t, testenv.Bytes(1, size)); hosts != want {
			t.Errorf("%d bytes were stored with %d hosts in use", size, hosts)
		}
	}
}

func TestRotFoundWhileHeatingIsAFault(t *testing.T) {
	c, dir := open(t)
	b := c.mustFetch(t, []byte("sound"))
	path := filepath.Join(dir, b.Key)
	if err := errors.Join(os.Remove(path), os.WriteFile(path, []byte("r0tty"), 0o600)); err != nil {
		t.Fatal(err)
	}
	f := must(os.Open(path))
	defer f.Close()
	c.stamps.Set(store.Key(b.Key), must(filestamp.Await(t.Context(), f))) // as if no write had done it

	h := &hold{blob: b}
	h.opens.Store(hotOpens - 1)
	if content, err := c.openHot(t.Context(), h, c.open); !errors.Is(err, ErrNotHeld) {
		t.Fatalf("got %v and %v", content, err)
	}
	if b = must(c.catalog.Blob(t.Context(), b.Digest)); b.Fault != catalog.Damaged {
		t.Errorf("the fault is %q", b.Fault)
	}
}
