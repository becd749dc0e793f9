package cli

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// openOutput returns the folder and the name of the file that -o means, for [replaceFile].
func openOutput(cmd *cobra.Command, path string) (dir *os.Root, name string, err error) {
	if info, err := os.Stat(path); path == "" || path == "-" || err == nil && !info.Mode().IsRegular() {
		return nil, "", usageError(cmd, errors.New("-o must name a regular file, so that no byte is used before it is verified"))
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	dir, err = os.OpenRoot(filepath.Dir(path))
	return dir, filepath.Base(path), err
}

// replaceFile gives name the bytes that fill writes or, on any error, leaves it as it was.
// A file that is replaced keeps its permissions.
func replaceFile(root *os.Root, name string, fill func(io.Writer) error) (err error) {
	old, statErr := root.Lstat(name)
	if statErr == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is in the way, and is not a regular file", filepath.Join(root.Name(), name))
	}
	temporary := filepath.Join(filepath.Dir(name), ".larder-"+rand.Text()+".tmp")
	f, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("write in %s: %w", root.Name(), err)
	}
	defer func() {
		if err != nil {
			_ = f.Close()
			_ = root.Remove(temporary)
		}
	}()
	if statErr == nil {
		_ = f.Chmod(old.Mode().Perm()) // Some file systems have no permissions to keep.
	}
	if err := fill(f); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

// saveBlob replaces name with a blob, once all its bytes have been verified.
func saveBlob(ctx context.Context, c *api.Client, d digest.Digest, root *os.Root, name string, progress io.Writer) (n int64, err error) {
	err = replaceFile(root, name, func(w io.Writer) error {
		n, err = c.Download(ctx, d, io.MultiWriter(w, progress))
		return err
	})
	return n, err
}

// hashOf reads r to its end, unless ctx ends first.
func hashOf(ctx context.Context, r io.Reader) (digest.Digest, int64, error) {
	const stride = 16 << 20
	hash := sha256.New()
	var total int64
	for ctx.Err() == nil {
		n, err := io.Copy(hash, io.LimitReader(r, stride))
		if total += n; err != nil || n < stride {
			return digest.Digest(hash.Sum(nil)), total, err
		}
	}
	return digest.Digest{}, total, ctx.Err()
}

// holds reports whether name is a regular file with the hash d.
func holds(ctx context.Context, root *os.Root, name string, d digest.Digest) bool {
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := root.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	got, _, err := hashOf(ctx, f)
	return err == nil && got == d
}

// writeFile replaces a file atomically.
func writeFile(path string, data []byte) error {
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return replaceFile(dir, filepath.Base(path), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
