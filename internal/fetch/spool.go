package fetch

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	folderPrefix = "process-"
	lockName     = ".lock"
)

// A Spool holds temporary files, and is safe for concurrent use.
//
// Several processes may share its folder. Each works in a subfolder that it keeps locked,
// and the system drops the lock of a process that dies: that is how Sweep tells litter
// from a download that is merely slow.
type Spool struct {
	shared  string
	own     string
	lock    *flock.Flock
	maxSize int64
	quota   quota
}

// OpenSpool claims a new subfolder of dir, creating dir if need be.
// No file may exceed maxSize bytes; zero is no limit.
func OpenSpool(dir string, maxSize int64) (*Spool, error) {
	if maxSize < 0 {
		return nil, fmt.Errorf("open spool: the size limit must not be negative, got %d", maxSize)
	}
	if maxSize == 0 {
		maxSize = math.MaxInt64
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open spool: %w", err)
	}
	s := &Spool{shared: dir, maxSize: maxSize}
	err := s.exclusively(func() (err error) {
		if s.own, err = os.MkdirTemp(dir, folderPrefix); err != nil {
			return err
		}
		s.lock = lockOf(s.own)
		return s.lock.Lock()
	})
	if err != nil {
		return nil, fmt.Errorf("open spool: %w", err)
	}
	return s, nil
}

// Dir returns this process's subfolder. Whatever is put there goes with it, on Close or in a sweep.
func (s *Spool) Dir() string { return s.own }

// SetLimit sets the most bytes that this process's temporary files may hold together; zero is no limit.
// A file that would exceed it fails as a retryable Storage error, or as TooLarge if it could never fit.
func (s *Spool) SetLimit(total int64) { s.quota.limit.Store(total) }

// Sweep removes the subfolders of dead processes, and counts them.
// It carries on past one that it cannot remove.
func (s *Spool) Sweep() (removed int, err error) {
	err = s.exclusively(func() error {
		entries, err := os.ReadDir(s.shared)
		for _, entry := range entries {
			// Our own is skipped by name: over NFS, a process can take its own lock twice.
			if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) || entry.Name() == filepath.Base(s.own) {
				continue
			}
			gone, removeErr := removeIfAbandoned(filepath.Join(s.shared, entry.Name()))
			if gone {
				removed++
			}
			err = errors.Join(err, removeErr)
		}
		return err
	})
	if err != nil {
		return removed, fmt.Errorf("sweep spool: %w", err)
	}
	return removed, nil
}

// Close removes this process's subfolder, with any files still in it.
func (s *Spool) Close() error {
	err := s.exclusively(func() error { return unlockAndRemove(s.lock, s.own) })
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // The shared folder has gone, and ours with it.
	}
	if err = errors.Join(err, s.lock.Unlock()); err != nil {
		return fmt.Errorf("close spool: %w", err)
	}
	return nil
}

// exclusively runs do under the shared folder's lock. Subfolders come and go only
// under it, so a sweep never meets one that is made but not yet locked.
func (s *Spool) exclusively(do func() error) error {
	lock := lockOf(s.shared)
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, lockName)) }

func removeIfAbandoned(dir string) (bool, error) {
	lock := lockOf(dir)
	if abandoned, err := lock.TryLock(); !abandoned {
		return false, err
	}
	err := unlockAndRemove(lock, dir)
	return err == nil, err
}

// unlockAndRemove goes in that order because Windows cannot remove an open file.
func unlockAndRemove(lock *flock.Flock, dir string) error {
	return errors.Join(lock.Unlock(), os.RemoveAll(dir))
}
