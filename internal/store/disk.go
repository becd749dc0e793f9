package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

const (
	// partialSuffix marks a copy in progress. Its name follows from the key,
	// so Delete finds what a killed process left.
	partialSuffix = ".partial"

	// copyStep is how much is copied between looks at the context.
	copyStep = 16 << 20
)

// disk keeps each object as a file under root. Only openDisk creates root: if
// it vanishes later, as an unmounted volume does, every method fails.
type disk struct {
	root    string
	durable sync.Map // the folders whose own entries this process has synced
}

func openDisk(root string) (Store, error) {
	if err := os.MkdirAll(root, 0o750); err != nil {
		return nil, fmt.Errorf("create storage folder: %w", err)
	}
	return &disk{root: root}, nil
}

func (d *disk) Put(ctx context.Context, key Key, src *os.File, size int64) error {
	if err := d.put(ctx, key, src, size); err != nil {
		return fmt.Errorf("put %s: %w", key, err)
	}
	return nil
}

func (d *disk) put(ctx context.Context, key Key, src *os.File, size int64) error {
	path, err := d.path(ctx, key)
	if err != nil {
		return err
	}
	if err := d.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	switch {
	case key == IDKey:
		// Several processes may write this key at once.
		err = copyInto(ctx, path, path+"."+rand.Text()+partialSuffix, src, size)
	case linkable(src, size):
		if err := src.Sync(); err != nil {
			return err
		}
		if os.Link(src.Name(), path) == nil {
			break
		}
		fallthrough // another file system, or one without hard links
	default:
		err = copyInto(ctx, path, path+partialSuffix, src, size)
	}
	if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// linkable reports whether src's name still leads to src, and src is exactly
// the object.
func linkable(src *os.File, size int64) bool {
	open, err := src.Stat()
	if err != nil || open.Size() != size {
		return false
	}
	named, err := os.Lstat(src.Name())
	return err == nil && os.SameFile(open, named)
}

// copyInto writes size bytes of src to partial, and renames that to path.
func copyInto(ctx context.Context, path, partial string, src io.ReaderAt, size int64) error {
	dst, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	defer dst.Close()

	from := io.NewSectionReader(src, 0, size)
	for left := size; left > 0; left -= copyStep {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := io.CopyN(dst, from, min(left, copyStep)); errors.Is(err, io.EOF) {
			return fmt.Errorf("file is shorter than %d bytes", size)
		} else if err != nil {
			return err
		}
	}
	if err := errors.Join(dst.Sync(), dst.Close()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// makeFolder makes dir and its parents below the root durable. It syncs once even
// for a folder that exists, whose maker may not have got that far.
func (d *disk) makeFolder(dir string) error {
	if dir == d.root {
		return nil
	}
	if _, synced := d.durable.Load(dir); synced {
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
		d.durable.Delete(dir)
	}
	parent := filepath.Dir(dir)
	if err := d.makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := syncFolder(parent); err != nil {
		return err
	}
	d.durable.Store(dir, true)
	return nil
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // a folder cannot be opened for syncing there
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (d *disk) Open(ctx context.Context, key Key, offset int64) (io.ReadCloser, error) {
	path, err := d.path(ctx, key)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", key, d.classify(err))
	}
	if offset != 0 {
		if _, err := f.Seek(offset, io.SeekStart); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

func (d *disk) Stat(ctx context.Context, key Key) (Object, error) {
	path, err := d.path(ctx, key)
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Object{}, fmt.Errorf("stat %s: %w", key, d.classify(err))
	}
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

func (d *disk) Delete(ctx context.Context, key Key) error {
	path, err := d.path(ctx, key)
	if err != nil {
		return err
	}
	for _, name := range []string{path + partialSuffix, path} {
		if err := d.classify(os.Remove(name)); err != nil && !errors.Is(err, ErrNotFound) {
			return fmt.Errorf("delete %s: %w", key, err)
		}
	}
	return nil
}

func (d *disk) List(ctx context.Context) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		err := fs.WalkDir(os.DirFS(d.root), blobFolder, func(name string, entry fs.DirEntry, err error) error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			var info fs.FileInfo
			if err == nil {
				if entry.IsDir() || strings.HasSuffix(name, partialSuffix) {
					return nil
				}
				info, err = entry.Info()
			}
			switch err := d.classify(err); {
			case errors.Is(err, ErrNotFound):
				return nil // deleted meanwhile, or nothing stored yet
			case err != nil:
				return err
			case !yield(Object{Key: Key(name), Size: info.Size(), Modified: info.ModTime()}, nil):
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			yield(Object{}, fmt.Errorf("list objects: %w", err))
		}
	}
}

// path returns the file for key, unless ctx is done.
func (d *disk) path(ctx context.Context, key Key) (string, error) {
	if err := errors.Join(ctx.Err(), key.check()); err != nil {
		return "", err
	}
	local, err := filepath.Localize(string(key))
	if err != nil {
		return "", fmt.Errorf("object key %q: %w", key, err)
	}
	return filepath.Join(d.root, local), nil
}

// classify turns "no such file" into ErrNotFound, provided the root is there.
func (d *disk) classify(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(d.root); err != nil {
		return fmt.Errorf("storage folder is unavailable: %w", err)
	}
	return ErrNotFound
}
