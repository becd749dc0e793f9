package fetch

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func openSpool(t testing.TB, dir string, maxSize int64) *Spool {
	t.Helper()
	s, err := OpenSpool(dir, maxSize)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func wantEmpty(t *testing.T, s *Spool) {
	t.Helper()
	if entries, err := os.ReadDir(s.own); err != nil || len(entries) != 1 {
		t.Errorf("the spool holds %v (%v), want only its lock", entries, err)
	}
}

func wantFile(t *testing.T, f *File, want []byte) {
	t.Helper()
	got, err := io.ReadAll(f)
	if err != nil || !bytes.Equal(got, want) || f.Digest != digest.Of(want) || f.Size != int64(len(want)) {
		t.Errorf("read %d bytes (%v), with size %d and hash %s; want %d with %s", len(got), err, f.Size, f.Digest, len(want), digest.Of(want))
	}
	if info, err := f.Stat(); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o644 {
		t.Errorf("stat = %v, %v; want mode 0644", info, err)
	}
	if err := f.Close(); err != nil {
		t.Error(err)
	}
}

func TestWriteKeepsAndHashesEveryByte(t *testing.T) {
	s := openSpool(t, t.TempDir(), writeBackEvery+1)
	for _, edge := range []int{1, smallBuffer, overlapAfter, overlapAfter + largeBuffer, writeBackEvery} {
		for n := edge - 1; n <= edge+1; n++ {
			data := testenv.Bytes(uint64(n), n)
			for _, size := range []int64{int64(n), -1} {
				f, err := s.Write(iotest.HalfReader(bytes.NewReader(data)), size)
				if err != nil {
					t.Fatalf("%d bytes: %v", n, err)
				}
				wantFile(t, f, data)
			}
		}
	}
	wantEmpty(t, s)
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	for _, n := range []int64{10, 3 * overlapAfter} {
		s := openSpool(t, t.TempDir(), n)
		body := func(n int64) io.Reader { return bytes.NewReader(make([]byte, n)) }
		write := func(r io.Reader, size int64) error { _, err := s.Write(r, size); return err }

		for _, cause := range []error{os.ErrDeadlineExceeded, io.ErrUnexpectedEOF} {
			if err := write(io.MultiReader(body(n), iotest.ErrReader(cause)), -1); !errors.Is(err, cause) {
				t.Errorf("a reader's %q became %v", cause, err)
			}
		}
		if err := write(body(n-1), n); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a short body: %v", err)
		}
		if write(body(n), n-1) == nil {
			t.Error("a long body was taken")
		}
		for _, err := range []error{write(body(n+1), -1), write(iotest.ErrReader(io.ErrNoProgress), n+1)} {
			if e, ok := errors.AsType[*Error](err); !ok || e.Kind != TooLarge {
				t.Errorf("past the limit: %v", err)
			}
		}
		wantEmpty(t, s)
	}
}

func TestDiskFailureStopsTheReading(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "closed"))
	if err != nil || closed.Close() != nil {
		t.Fatal("cannot make a closed file:", err)
	}
	const size = 4 * largeBuffers * largeBuffer
	src := &source{r: bytes.NewReader(make([]byte, size)), size: size, limit: size}
	err = overlap(&sink{file: closed, claim: &claim{quota: new(quota)}}, sha256.New(), src)
	if e, ok := errors.AsType[*Error](err); !ok || e.Kind != Storage || src.done == size {
		t.Errorf("got %v after %d bytes, want an early Storage error", err, src.done)
	}
}

func TestSweepRemovesOnlyWhatDeadProcessesLeft(t *testing.T) {
	dir := t.TempDir()
	sweeper, live, dead := openSpool(t, dir, 0), openSpool(t, dir, 0), openSpool(t, dir, 0)
	foreign := filepath.Join(dir, "foreign")
	// Dropping the lock is all that death does to a spool.
	if err := errors.Join(dead.lock.Unlock(), os.WriteFile(filepath.Join(dead.own, "blob-1"), nil, 0o600), os.Mkdir(foreign, 0o700)); err != nil {
		t.Fatal(err)
	}
	if n, err := sweeper.Sweep(); n != 1 || err != nil {
		t.Errorf("Sweep = %d, %v; want 1", n, err)
	}
	for path, want := range map[string]bool{sweeper.own: true, live.own: true, foreign: true, dead.own: false} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("stat %s: %v; should exist: %t", path, err, want)
		}
	}
}

func TestSweepSparesSpoolsThatAreOpeningOrClosing(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 100 {
				s, err := OpenSpool(dir, 0)
				if err != nil {
					t.Error(err)
					return
				}
				if n, err := s.Sweep(); errors.Join(err, s.Close()) != nil || n != 0 {
					t.Errorf("Sweep = %d, %v, or Close failed", n, err)
				}
			}
		})
	}
	wg.Wait()
}

func BenchmarkWrite(b *testing.B) {
	for _, n := range []int{4 << 10, 128 << 20} {
		b.Run(fmt.Sprintf("%dKiB", n>>10), func(b *testing.B) {
			s, data := openSpool(b, b.TempDir(), 0), testenv.Bytes(1, n)
			b.SetBytes(int64(n))
			b.ReportAllocs()
			for b.Loop() {
				f, err := s.Write(bytes.NewReader(data), int64(n))
				if err != nil {
					b.Fatal(err)
				}
				if err := errors.Join(f.Sync(), f.Close()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
