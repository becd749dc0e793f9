package store

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line still overrides it
	os.Exit(testenv.Main(m))
}

// eachRemote runs f with the URL of a fresh bucket, for each driver over plain
// HTTP and over TLS.
func eachRemote(t *testing.T, f func(t *testing.T, rawURL string)) {
	for name, fresh := range map[string]func(testing.TB) string{
		"s3":        func(t testing.TB) string { return testenv.MinIO(t).S3URL() },
		"s3-tls":    func(t testing.TB) string { return testenv.MinIOTLS(t).S3URL() },
		"minio":     func(t testing.TB) string { return testenv.MinIO(t).MinIOURL() },
		"minio-tls": func(t testing.TB) string { return testenv.MinIOTLS(t).MinIOURL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f(t, fresh(t))
		})
	}
}

// eachStore runs f on every kind of store. Its callers are the conformance suite.
func eachStore(t *testing.T, f func(t *testing.T, s Store)) {
	t.Run("disk", func(t *testing.T) {
		t.Parallel()
		f(t, mustOpen(t, fileURL(t.TempDir())))
	})
	eachRemote(t, func(t *testing.T, rawURL string) { f(t, mustOpen(t, rawURL)) })
}

func fileURL(dir string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}).String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, rawURL string) Store {
	t.Helper()
	s, err := Open(t.Context(), rawURL)
	must(t, err)
	return s
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// tempFile returns a file holding data, positioned at its end.
func tempFile(t testing.TB, data []byte) *os.File {
	t.Helper()
	f, err := os.CreateTemp(t.TempDir(), "")
	must(t, err)
	t.Cleanup(func() { f.Close() })
	_, err = f.Write(data)
	must(t, err)
	return f
}

func put(t *testing.T, s Store, data []byte) Key {
	t.Helper()
	key := NewKey(digest.Of(data))
	src := tempFile(t, data)
	must(t, s.Put(t.Context(), key, src, int64(len(data))))
	must(t, errors.Join(src.Close(), os.Remove(src.Name())))
	return key
}

func read(t *testing.T, s Store, key Key, offset int) []byte {
	t.Helper()
	body, err := s.Open(t.Context(), key, int64(offset))
	must(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	must(t, err)
	return data
}

func wantObjects(t *testing.T, s Store, want map[Key]int64) {
	t.Helper()
	got := map[Key]int64{}
	for object, err := range s.List(t.Context()) {
		must(t, err)
		if _, seen := got[object.Key]; seen {
			t.Errorf("%s is listed twice", object.Key)
		}
		got[object.Key] = object.Size
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("List (-want +got):\n%s", diff)
	}
}

func wantAbsent(t *testing.T, s Store, key Key) {
	t.Helper()
	if _, err := s.Stat(t.Context(), key); !errors.Is(err, ErrNotFound) {
		t.Errorf("Stat = %v, want ErrNotFound", err)
	}
	for _, offset := range []int64{0, 1} {
		if _, err := s.Open(t.Context(), key, offset); !errors.Is(err, ErrNotFound) {
			t.Errorf("Open at %d = %v, want ErrNotFound", offset, err)
		}
	}
}

// wantOutage checks that every method fails, and none with ErrNotFound.
func wantOutage(ctx context.Context, t *testing.T, s Store) {
	t.Helper()
	key, src := NewKey(digest.Of([]byte("x"))), tempFile(t, []byte("x"))
	var calls errgroup.Group
	for method, call := range map[string]func() error{
		"Put":    func() error { return s.Put(ctx, key, src, 1) },
		"Open":   func() error { _, err := s.Open(ctx, key, 0); return err },
		"Stat":   func() error { _, err := s.Stat(ctx, key); return err },
		"Delete": func() error { return s.Delete(ctx, key) },
		"List": func() (err error) {
			for _, err = range s.List(ctx) {
				break
			}
			return err
		},
	} {
		calls.Go(func() error {
			if err := call(); err == nil || errors.Is(err, ErrNotFound) {
				t.Errorf("%s = %v, want an error other than ErrNotFound", method, err)
			}
			return nil
		})
	}
	must(t, calls.Wait())
}

func TestObjectsReadBackFromAnyOffset(t *testing.T) {
	data := randomBytes(minPartSize + 4097)
	eachStore(t, func(t *testing.T, s Store) {
		for _, size := range []int{0, 1, 70_000, len(data)} {
			key := put(t, s, data[:size])
			object, err := s.Stat(t.Context(), key)
			must(t, err)
			if object.Key != key || object.Size != int64(size) || time.Since(object.Modified).Abs() > time.Hour {
				t.Errorf("Stat = %+v, want %s with %d bytes, modified just now", object, key, size)
			}
			for _, offset := range []int{0, max(size-5000, 1), size, size + 1} {
				if got := read(t, s, key, offset); !bytes.Equal(got, data[min(offset, size):size]) {
					t.Errorf("size %d, offset %d: read %d wrong bytes", size, offset, len(got))
				}
			}
		}
	})
}

func TestDeleteTouchesOneKeyAndMayRepeat(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		old, fresh := put(t, s, []byte("same")), put(t, s, []byte("same"))
		must(t, s.Delete(t.Context(), old))
		must(t, s.Delete(t.Context(), old))
		wantAbsent(t, s, old)
		wantObjects(t, s, map[Key]int64{fresh: 4})
	})
}

func TestIDMayBePutAgainAndIsNotListed(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		wantAbsent(t, s, IDKey)
		must(t, s.Put(t.Context(), IDKey, tempFile(t, []byte("first")), 5))
		var writers errgroup.Group
		for range 4 {
			src := tempFile(t, []byte("next"))
			writers.Go(func() error { return s.Put(t.Context(), IDKey, src, 4) })
		}
		must(t, writers.Wait())
		if got := read(t, s, IDKey, 0); string(got) != "next" {
			t.Errorf("id = %q, want next", got)
		}
		wantObjects(t, s, map[Key]int64{})
	})
}

func TestPutStoresExactlySizeBytesOrNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		key, src := NewKey(digest.Of([]byte("abc"))), tempFile(t, []byte("abcdef"))
		for _, size := range []int64{7, minPartSize + 1} {
			if err := s.Put(t.Context(), key, src, size); err == nil || !strings.Contains(err.Error(), "shorter") {
				t.Errorf("Put of %d bytes = %v, want a short file to be named", size, err)
			}
			wantAbsent(t, s, key)
		}
		must(t, s.Put(t.Context(), key, src, 3))
		if got := read(t, s, key, 0); string(got) != "abc" {
			t.Errorf("read %q, want abc", got)
		}
	})
}

func TestListCrossesPages(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		src, want := tempFile(t, []byte("x")), map[Key]int64{}
		var writers errgroup.Group
		writers.SetLimit(32)
		for i := range 1003 {
			key := NewKey(digest.Of(fmt.Append(nil, i)))
			want[key] = 1
			writers.Go(func() error { return s.Put(t.Context(), key, src, 1) })
		}
		must(t, writers.Wait())
		wantObjects(t, s, want)
		for range s.List(t.Context()) {
			break // the runtime panics if List goes on
		}
	})
}

func TestStrayObjectIsListedAndCanBeDeleted(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		const stray Key = "sha256/notes + café 100%.txt"
		must(t, s.Put(t.Context(), stray, tempFile(t, []byte("x")), 1))
		wantObjects(t, s, map[Key]int64{stray: 1})
		must(t, s.Delete(t.Context(), stray))
		wantObjects(t, s, map[Key]int64{})
	})
}

func TestKeysOutsideTheStoreAreRefused(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		for _, key := range []Key{"", "other", "sha256/", "sha256/../other", "/sha256/ab"} {
			_, openErr := s.Open(t.Context(), key, 0)
			_, statErr := s.Stat(t.Context(), key)
			for _, err := range []error{openErr, statErr, s.Delete(t.Context(), key), s.Put(t.Context(), key, tempFile(t, nil), 0)} {
				if err == nil || !strings.Contains(err.Error(), "invalid object key") {
					t.Errorf("key %q: got %v, want it refused", key, err)
				}
			}
		}
	})
}

func TestCancelledContextFailsEveryMethod(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		wantOutage(ctx, t, s)
		wantObjects(t, s, map[Key]int64{})
	})
}
