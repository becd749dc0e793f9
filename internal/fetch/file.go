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

func tooLarge(limit int64) *Error {
	return &Error{Kind: TooLarge, Err: fmt.Errorf(
		"the file is larger than the limit of %s; raise --max-blob-size to take it", humanize.IBytes(uint64(max(limit, 0))))}
}

func storageError(err error) *Error {
	return &Error{Kind: Storage, Retryable: true, Err: fmt.Errorf("cannot write a temporary file: %w", err)}
}
