// Package store keeps the bytes of blobs: in a folder, in S3, or in an
// S3-compatible server. It does not know which blobs exist or are wanted, and
// it does not check bytes against their digest.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"time"
)

// ErrNotFound reports that a key is definitely absent. A missing bucket or
// root folder, a refusal and a timeout are other errors, so that an outage is
// never taken for a miss.
var ErrNotFound = errors.New("object not found")

// Object describes what is stored at a key.
type Object struct {
	Key      Key
	Size     int64
	Modified time.Time
}

// Store holds objects by key. It is safe for concurrent use, and several
// processes may share the place behind it.
type Store interface {
	// Put stores the first size bytes of src at key, whatever src's position.
	// The object appears whole or not at all, and is durable on return.
	//
	// src stays the caller's to close and remove. It must never be written
	// again, because the object may share its bytes on disk.
	Put(ctx context.Context, key Key, src *os.File, size int64) error

	// Open reads the object from offset on; at or past its end it reads as
	// empty. A local store returns the *os.File itself, fit for sendfile. A
	// remote read fails when the server falls silent, never on total time.
	Open(ctx context.Context, key Key, offset int64) (io.ReadCloser, error)

	// Stat describes the object at key.
	Stat(ctx context.Context, key Key) (Object, error)

	// Delete removes the object at key, and whatever an unfinished Put of it
	// left behind. An absent key is not an error, so a collector that died
	// half-way can run again.
	Delete(ctx context.Context, key Key) error

	// List yields every object under "sha256/", in no promised order, whether
	// or not NewKey made its key. It ends at the first error.
	List(ctx context.Context) iter.Seq2[Object, error]
}

// IsLocal reports whether s keeps its objects in a folder.
func IsLocal(s Store) bool {
	_, ok := s.(*disk)
	return ok
}
