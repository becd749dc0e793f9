package fetch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/larder-cache/larder/api/digest"
)

// File is a complete temporary file, and the hash of its bytes.
type File struct {
	*os.File
	Digest digest.Digest
	Size   int64

	hash    hash.Hash
	maxSize int64
	claim   claim
}

// Close closes and removes the file; a hard link to it lives on. Closing twice is harmless.
func (f *File) Close() error {
	defer f.claim.release()
	closeErr := f.File.Close()
	if errors.Is(closeErr, fs.ErrClosed) {
		closeErr = nil
	}
	if err := os.Remove(f.Name()); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(closeErr, err)
	}
	return closeErr
}

// Write copies r into a new file, hashing as it goes, and returns the file open at its
// start and not yet synced. The size is how many bytes r must hold, or -1 if unknown.
//
// Too many bytes, or a failure of the disk, is an [*Error]. An error of r comes back
// wrapped. A failure leaves nothing behind.
func (s *Spool) Write(r io.Reader, size int64) (*File, error) {
	file, err := s.create()
	if err != nil {
		return nil, err
	}
	if err := file.fill(r, size); err != nil {
		file.abandon()
		return nil, err
	}
	return file, nil
}

func (s *Spool) create() (*File, error) {
	temp, err := os.CreateTemp(s.own, "blob-")
	if err != nil {
		return nil, storageError(err)
	}
	file := &File{File: temp, hash: sha256.New(), maxSize: s.maxSize, claim: claim{quota: &s.quota}}
	// The file may be linked into the store as it is. Until then its folder keeps it private.
	if err := file.Chmod(0o644); err != nil {
		file.abandon()
		return nil, storageError(err)
	}
	return file, nil
}

// fill appends r to the file, which must then hold size bytes in all (-1 if unknown).
// If r fails, Size and the hash cover exactly what came, so another fill can carry on.
func (f *File) fill(r io.Reader, size int64) error {
	if size > f.maxSize {
		return tooLarge(f.maxSize)
	}
	if err := f.claim.growTo(size); err != nil {
		return err
	}
	dst := f.sinkAt(f.Size)
	err := hashAndCopy(dst, f.hash, &source{r: r, size: size, limit: f.maxSize, done: f.Size})
	f.Size = dst.written
	if err != nil {
		return err
	}
	f.seal()
	return nil
}

// sinkAt returns a sink that writes from offset on. Several may write at once, within a size already claimed.
func (f *File) sinkAt(offset int64) *sink {
	return &sink{file: f.File, claim: &f.claim, written: offset, started: offset}
}

// adopt extends Size and the hash over n bytes that another sink has written.
func (f *File) adopt(n int64) error {
	buf := smallPool.Get().(*[smallBuffer]byte)
	defer smallPool.Put(buf)
	read, err := io.CopyBuffer(f.hash, io.NewSectionReader(f.File, f.Size, n), buf[:])
	f.Size += read
	if err == nil && read < n {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return &Error{Kind: Storage, Retryable: true, Err: fmt.Errorf("cannot read a temporary file: %w", err)}
	}
	return nil
}

// seal sets the Digest of a file that is complete.
func (f *File) seal() { f.Digest = digest.Digest(f.hash.Sum(nil)) }

// abandon closes a file that is of no use. Why it is of no use is the news; a leftover goes with the spool.
func (f *File) abandon() { _ = f.Close() }

// source holds a reader to its stated size and to the spool's limit.
type source struct {
	r                 io.Reader
	size, limit, done int64
}

// next fills buf, unless the reader ends first. Unlike io.ReadFull, it keeps a clean
// end apart from an io.ErrUnexpectedEOF of the reader's own. Bytes that came before
// a failure of the reader are returned with it.
func (s *source) next(buf []byte) (chunk []byte, more bool, err error) {
	n := 0
	for n < len(buf) && err == nil {
		var read int
		read, err = s.r.Read(buf[n:])
		n += read
		s.done += int64(read)
		if s.done > s.limit {
			return nil, false, tooLarge(s.limit)
		}
		if s.size >= 0 && s.done > s.size {
			return nil, false, fmt.Errorf("got more than the stated %d bytes", s.size)
		}
	}
	if err == io.EOF { // Only a bare EOF is a clean end; a wrapped one is a failure.
		if s.done >= s.size {
			return buf[:n], false, nil
		}
		err = io.ErrUnexpectedEOF
	}
	switch {
	case err == nil:
		return buf, true, nil
	case s.size < 0:
		return buf[:n], false, fmt.Errorf("cut off after %d bytes: %w", s.done, err)
	default:
		return buf[:n], false, fmt.Errorf("cut off after %d of %d bytes: %w", s.done, s.size, err)
	}
}

// writeBackEvery is how many bytes gather in the page cache before the disk is set to work on them.
const writeBackEvery = 8 << 20

// sink writes a file, and keeps the disk close behind so that a later fsync is short.
// It leaves the file's own offset alone.
type sink struct {
	file             *os.File
	claim            *claim
	written, started int64
}

func (s *sink) write(chunk []byte) error {
	if err := s.claim.growTo(s.written + int64(len(chunk))); err != nil {
		return err
	}
	if _, err := s.file.WriteAt(chunk, s.written); err != nil {
		return storageError(err)
	}
	s.written += int64(len(chunk))
	if pending := s.written - s.started; pending >= writeBackEvery {
		startWriteBack(s.file, s.started, pending)
		s.started = s.written
	}
	return nil
}

func tooLarge(limit int64) *Error {
	return &Error{Kind: TooLarge, Err: fmt.Errorf(
		"the file is larger than the limit of %s; raise --max-blob-size to take it", humanize.IBytes(uint64(max(limit, 0))))}
}

func storageError(err error) *Error {
	return &Error{Kind: Storage, Retryable: true, Err: fmt.Errorf("cannot write a temporary file: %w", err)}
}
