package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/larder-cache/larder/api/digest"
)

const recordName = ".larder-pull.json"

// record lists the files that pull wrote in a folder. A file is listed only after it is written,
// so a crash can make pruning leave too much, but never take too much.
type record struct {
	Files map[string]digest.Digest `json:"files"`

	root    *os.Root
	changed bool
}

func readRecord(root *os.Root) (*record, error) {
	r := &record{root: root}
	data, err := root.ReadFile(recordName)
	if err == nil {
		err = json.Unmarshal(data, r)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w; remove it to start afresh", filepath.Join(root.Name(), recordName), err)
	}
	if r.Files == nil {
		r.Files = map[string]digest.Digest{}
	}
	return r, nil
}

func (r *record) save() error {
	if !r.changed {
		return nil
	}
	return replaceFile(r.root, recordName, func(w io.Writer) error { return (&printer{w: w}).json(r) })
}

// add lists the files that were written, and reports whether none failed.
func (r *record) add(files []pulledFile) (complete bool) {
	complete = true
	for _, f := range files {
		if f.Status == fileWritten {
			r.Files[f.Path], r.changed = f.SHA256, true
		}
		complete = complete && f.Status != fileFailed
	}
	return complete
}

// obstacles returns the listed files that must go before wanted can be written:
// a file where a folder is wanted, and those in a folder where a file is.
func (r *record) obstacles(wanted []string) []string {
	files, folders := map[string]bool{}, map[string]bool{}
	for _, p := range wanted {
		files[p], folders[path.Dir(p)] = true, true
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Files)), func(p string) bool { return !folders[p] && !files[path.Dir(p)] })
}

// leftovers returns the listed files that are not wanted.
func (r *record) leftovers(wanted []string) []string {
	spelling := map[string]string{}
	for _, p := range wanted {
		spelling[fold(p)] = p
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Files)), func(p string) bool {
		// Where case is ignored, last time's Agent.pkg is this time's agent.pkg.
		other, ok := spelling[fold(p)]
		return ok && (other == p || r.sameFile(other, p))
	})
}

func (r *record) sameFile(a, b string) bool {
	infoA, errA := r.root.Lstat(a)
	infoB, errB := r.root.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// prune removes those of the listed paths that still have the bytes that were written. The others are the user's now.
func (r *record) prune(ctx context.Context, paths []string) []pulledFile {
	var files []pulledFile
	for _, p := range paths {
		file := pulledFile{Path: p, Status: fileKept, SHA256: r.Files[p]}
		if holds(ctx, r.root, p, file.SHA256) {
			if err := r.root.Remove(p); err != nil {
				files = append(files, file.failed(err))
				continue
			}
			if dir := path.Dir(p); dir != "." {
				if info, err := r.root.Lstat(dir); err == nil && info.IsDir() {
					_ = r.root.Remove(dir) // This fails, as it should, while the folder holds anything.
				}
			}
			file.Status = fileRemoved
			files = append(files, file)
		} else if ctx.Err() != nil {
			break
		} else if _, err := r.root.Lstat(p); err == nil {
			files = append(files, file)
		}
		delete(r.Files, p)
		r.changed = true
	}
	return files
}
