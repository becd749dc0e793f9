//go:build unix

package diskcache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func newCache(t *testing.T, limit int64) *Cache {
	t.Helper()
	c, err := Open(filepath.Join(t.TempDir(), "copies"), limit)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var errDamaged = errors.New("damaged")

// remote is an object that counts its reads. Its first half comes at once, and the rest when gate is closed.
type remote struct {
	Blob
	body    []byte
	gate    chan struct{}
	damaged bool
	opens   atomic.Int64
	warned  atomic.Int64
}

func newRemote(seed uint64, size int) *remote {
	r := gatedRemote(seed, size)
	close(r.gate)
	return r
}

func gatedRemote(seed uint64, size int) *remote {
	r := &remote{body: testenv.Bytes(seed, size), gate: make(chan struct{})}
	r.Blob = Blob{
		Key: fmt.Sprint(seed), Digest: digest.Of(r.body), Size: int64(size),
		Warn: func(error) { r.warned.Add(1) },
		Source: func(ctx context.Context) (io.ReadSeekCloser, error) {
			r.opens.Add(1)
			return &pass{ReadSeeker: bytes.NewReader(r.body), ctx: ctx, remote: r}, nil
		},
	}
	return r
}

type pass struct {
	io.ReadSeeker
	ctx    context.Context
	remote *remote
}

func (s *pass) Read(p []byte) (int, error) {
	at, _ := s.Seek(0, io.SeekCurrent)
	if left := s.remote.Size/2 - at; left > 0 {
		return s.ReadSeeker.Read(p[:min(int64(len(p)), left)])
	}
	select {
	case <-s.remote.gate:
	case <-s.ctx.Done():
		return 0, s.ctx.Err()
	}
	if s.remote.damaged {
		return 0, errDamaged
	}
	return s.ReadSeeker.Read(p)
}

func (*pass) Close() error { return nil }

// begin opens a stream and reads the half that needs no gate.
func (r *remote) begin(ctx context.Context, t *testing.T, c *Cache) io.ReadSeekCloser {
	t.Helper()
	stream, err := c.Stream(ctx, r.Blob)
	must(t, err)
	t.Cleanup(func() { stream.Close() })
	got := make([]byte, r.Size/2)
	if _, err := io.ReadFull(stream, got); err != nil || !bytes.Equal(got, r.body[:r.Size/2]) {
		t.Fatalf("the first half is wrong: %v", err)
	}
	return stream
}

func (r *remote) finish(t *testing.T, stream io.ReadCloser) {
	t.Helper()
	defer stream.Close()
	if got, err := io.ReadAll(stream); err != nil || !bytes.Equal(got, r.body[r.Size/2:]) {
		t.Errorf("the second half is wrong: %d bytes, %v", len(got), err)
	}
}

// read reads the whole blob, and waits for its fill to end.
func (r *remote) read(t *testing.T, c *Cache) {
	t.Helper()
	r.finish(t, r.begin(t.Context(), t, c))
	c.running.Wait()
}

func (r *remote) wantOpens(t *testing.T, want int64) {
	t.Helper()
	if got := r.opens.Load(); got != want {
		t.Errorf("object %s was read %d times, want %d", r.Key, got, want)
	}
}

func (c *Cache) pathOf(r *remote) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return filepath.Join(c.dir, c.entries[r.Key].name)
}

// onDisk adds up the files in the cache's folder.
func onDisk(t *testing.T, c *Cache) (total int64) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	files, err := os.ReadDir(c.dir)
	if err != nil {
		t.Error(err)
	}
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}
