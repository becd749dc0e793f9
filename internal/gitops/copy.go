package gitops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// marker tells a folder that may be emptied from one that holds someone's work.
const marker = ".larder-rewrite"

// A Copier copies a tree, with some of its files edited.
type Copier struct{ src, dst string }

// NewCopier checks that src is a folder, and that dst holds nothing but an earlier copy. dst may lie inside src.
func NewCopier(src, dst string) (*Copier, error) {
	if !isDir(src) {
		return nil, fmt.Errorf("%s must be the top folder of the tree, since its files refer to each other", src)
	}
	realSrc, err := RealPath(src)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dst)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(dst, marker)); err != nil && len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty, and was not written by larder rewrite; name a new folder", dst)
	}
	if realDst, err := RealPath(dst); err == nil && inside(realDst, realSrc) != "" {
		return nil, fmt.Errorf("%s holds the source itself; name another folder", dst)
	}
	return &Copier{src: realSrc, dst: dst}, nil
}

// inside returns path relative to dir, or "" if it does not lie in dir.
func inside(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return ""
}

// Check refuses a tree whose copy would still use a file of the original.
func (c *Copier) Check(tree *Tree) error {
	var faults yamlfile.Faults
	all := Join(tree.Batches)
	for i, place := range all.Places {
		at := all.Position(i)
		if resolved, err := RealPath(at.File); err != nil || inside(c.src, resolved) == "" {
			faults = append(faults, yamlfile.Fault{Position: at, Cause: "this file lies outside the folder to copy; name the top of the tree"})
		} else if place.absolute {
			faults = append(faults, yamlfile.Fault{Position: place.Via, Cause: "this path is absolute, so the copy would not use its own file; make it relative"})
		}
	}
	return faults.Err()
}

// Copy replaces what dst holds with the edited tree, leaving out version control's folders and earlier copies.
func (c *Copier) Copy(edits []Edit) error {
	edited := map[string][]byte{}
	for _, e := range edits {
		edited[e.Path] = e.Data
	}
	if err := c.clear(); err != nil {
		return err
	}
	return filepath.WalkDir(c.src, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == c.src || entry.Name() == marker {
			return err
		}
		target := filepath.Join(c.dst, inside(c.src, path))
		switch {
		case entry.IsDir():
			if _, err := os.Lstat(filepath.Join(path, marker)); err == nil || entry.Name() == ".git" {
				return fs.SkipDir
			}
			return os.MkdirAll(target, 0o777)
		case entry.Type() == fs.ModeSymlink:
			return c.copyLink(path, target)
		case entry.Type().IsRegular() && entry.Name() != ".git":
			return copyFile(path, target, edited[path])
		default:
			return nil
		}
	})
}

// clear leaves dst with the marker alone.
func (c *Copier) clear() error {
	if err := os.MkdirAll(c.dst, 0o777); err != nil {
		return err
	}
	note := "larder rewrite wrote this folder, and replaces everything in it on each run.\n"
	if err := os.WriteFile(filepath.Join(c.dst, marker), []byte(note), 0o666); err != nil {
		return err
	}
	entries, err := os.ReadDir(c.dst)
	for _, e := range entries {
		if e.Name() != marker {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.dst, e.Name())))
		}
	}
	return err
}

// copyLink makes a link that leads into the tree lead into the copy, and any other to where it led before.
func (c *Copier) copyLink(path, target string) error {
	to, err := RealPath(path)
	if err != nil {
		to, err = os.Readlink(path) // It dangles.
	} else if inside(c.src, to) != "" {
		to, err = filepath.Rel(filepath.Dir(path), to)
	}
	if err != nil {
		return err
	}
	return os.Symlink(to, target)
}

// copyFile copies a file with its permissions; content, if not nil, replaces its bytes.
func copyFile(path, target string, content []byte) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	if content != nil {
		return os.WriteFile(target, content, info.Mode().Perm())
	}
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
