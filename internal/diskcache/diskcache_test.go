//go:build unix

package diskcache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

func TestReadersShareOneFillThatOutlivesTheFirst(t *testing.T) {
	c, r := newCache(t, 1<<20), gatedRemote(1, 600_000)
	ctx, leave := context.WithCancel(t.Context())
	first := r.begin(ctx, t, c)
	var readers sync.WaitGroup
	for range 50 {
		stream := r.begin(t.Context(), t, c)
		readers.Go(func() { r.finish(t, stream) })
	}
	leave()
	if _, err := io.ReadAll(first); !errors.Is(err, context.Canceled) {
		t.Errorf("the reader that left got %v", err)
	}
	close(r.gate)
	readers.Wait()
	c.running.Wait()
	stream := r.begin(t.Context(), t, c)
	if _, ok := stream.(*os.File); !ok {
		t.Errorf("a whole copy is a %T, which sendfile cannot take", stream)
	}
	r.finish(t, stream)
	r.wantOpens(t, 1)
}

func TestDamagedObjectNeverBecomesACopy(t *testing.T) {
	c, r := newCache(t, 1000), gatedRemote(1, 1000)
	r.damaged = true
	stream := r.begin(t.Context(), t, c)
	close(r.gate)
	if rest, err := io.ReadAll(stream); len(rest) > 0 || !errors.Is(err, errDamaged) {
		t.Errorf("got %d more bytes and %v", len(rest), err)
	}
	if _, err := c.File(t.Context(), r.Blob); !errors.Is(err, errDamaged) {
		t.Errorf("a range got %v", err)
	}
	if n := onDisk(t, c); n != 0 {
		t.Errorf("%d bytes were kept", n)
	}
}

func TestAbsenceIsKnownBeforeAnyByte(t *testing.T) {
	c, r := newCache(t, 1000), newRemote(1, 1000)
	r.Source = func(context.Context) (io.ReadSeekCloser, error) { return nil, os.ErrNotExist }
	if _, err := c.Stream(t.Context(), r.Blob); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func overwrite(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString("not the blob")
	return errors.Join(err, f.Close())
}

func TestChangedCopyIsFilledAgain(t *testing.T) {
	for name, change := range map[string]func(string) error{
		"overwritten":    overwrite,
		"cut short":      func(path string) error { return os.Truncate(path, 10) },
		"removed":        os.Remove,
		"folder removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			c, r := newCache(t, 1000), newRemote(1, 1000)
			r.read(t, c)
			must(t, change(c.pathOf(r)))
			r.read(t, c)
			r.read(t, c)
			r.wantOpens(t, 2)
		})
	}
}

func TestCopyChangedDuringItsFillCompletesNoWrongRead(t *testing.T) {
	c, r := newCache(t, 1000), gatedRemote(1, 1000)
	early := r.begin(t.Context(), t, c)
	must(t, overwrite(c.pathOf(r)))
	late, err := c.Stream(t.Context(), r.Blob)
	must(t, err)
	defer late.Close()
	_, err = io.CopyN(io.Discard, late, 500)
	must(t, err)
	close(r.gate)
	c.running.Wait()
	r.finish(t, early)
	if rest, err := io.ReadAll(late); len(rest) == 500 || !errors.Is(err, errChanged) {
		t.Errorf("after wrong bytes came %d more, and %v", len(rest), err)
	}
	r.read(t, c)
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := newCache(t, 2000)
	kept, evicted, last := newRemote(1, 1000), newRemote(2, 1000), newRemote(3, 1000)
	for _, r := range []*remote{kept, evicted, kept, last, kept, evicted} {
		r.read(t, c)
	}
	kept.wantOpens(t, 1)
	evicted.wantOpens(t, 2)
}

func TestBlobWithNoRoomEvictsNothing(t *testing.T) {
	c, kept := newCache(t, 2000), newRemote(1, 500)
	kept.read(t, c)
	gatedRemote(2, 1500).begin(t.Context(), t, c)
	for _, size := range []int{501, 2001} {
		if _, err := c.Stream(t.Context(), newRemote(3, size).Blob); !errors.Is(err, ErrNoCopy) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
	kept.finish(t, kept.begin(t.Context(), t, c))
	kept.wantOpens(t, 1)
}

// smallDisk is a file on a disk with little room.
type smallDisk struct {
	io.WriteCloser
	room int
}

func (d *smallDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, syscall.ENOSPC
	}
	return d.WriteCloser.Write(p)
}

func TestFullDiskTurnsReadersToTheSource(t *testing.T) {
	c, r := newCache(t, 1000), gatedRemote(1, 1000)
	c.create = func(path string) (io.WriteCloser, error) {
		f, err := createFile(path)
		return &smallDisk{f, 500}, err
	}
	stream := r.begin(t.Context(), t, c)
	close(r.gate)
	r.finish(t, stream)
	if n, warned := onDisk(t, c), r.warned.Load(); n != 0 || warned != 1 {
		t.Errorf("%d bytes were kept, with %d warnings", n, warned)
	}
	if _, err := c.File(t.Context(), r.Blob); !errors.Is(err, ErrNoCopy) {
		t.Errorf("a range got %v", err)
	}
}

func TestReaderOutlivesTheCache(t *testing.T) {
	c, r := newCache(t, 1000), gatedRemote(1, 1000)
	stream := r.begin(t.Context(), t, c)
	must(t, c.Close())
	close(r.gate)
	r.finish(t, stream)
}

func TestRandomReadsAreRightAndWithinTheLimit(t *testing.T) {
	const limit = 100_000
	c := newCache(t, limit)
	var remotes []*remote
	for seed := range 12 {
		remotes = append(remotes, newRemote(uint64(seed), 1+seed*3000))
	}
	var readers sync.WaitGroup
	for seed := range uint64(6) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 60 {
				r, from := remotes[random.IntN(len(remotes))], int64(0)
				var stream io.ReadSeekCloser
				var err error
				if random.IntN(3) == 0 {
					from = random.Int64N(r.Size)
					stream, err = c.File(t.Context(), r.Blob)
				} else {
					stream, err = c.Stream(t.Context(), r.Blob)
				}
				if errors.Is(err, ErrNoCopy) {
					continue
				}
				if err != nil {
					t.Error(err)
					return
				}
				_, seekErr := stream.Seek(from, io.SeekStart)
				got, err := io.ReadAll(stream)
				if err = errors.Join(seekErr, err, stream.Close()); err != nil || !bytes.Equal(got, r.body[from:]) {
					t.Errorf("object %s from %d: %d bytes, %v", r.Key, from, len(got), err)
				}
				if n := onDisk(t, c); n > limit {
					t.Errorf("%d bytes on disk", n)
				}
			}
		})
	}
	readers.Wait()
	c.running.Wait()
	if n := onDisk(t, c); n == 0 || n != c.used || c.filling != 0 {
		t.Errorf("%d bytes on disk, %d counted, %d filling", n, c.used, c.filling)
	}
}
