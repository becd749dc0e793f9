package gitops

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// open returns the top of a file, which is read once however many names lead to it.
// If it cannot be read, the fault is recorded, at namedAt unless it lies within the file.
func (t *Tree) open(path string, namedAt yamlfile.Position) (root yamlfile.Node, ok bool) {
	resolved, err := RealPath(path)
	file := t.files[resolved]
	if err == nil && file == nil {
		file, err = yamlfile.Read(path)
	}
	if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
		t.faults = append(t.faults, faults...)
		return root, false
	}
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		t.faults = append(t.faults, yamlfile.Fault{Position: namedAt, Cause: "cannot read " + path + ": " + err.Error()})
		return root, false
	}
	t.files[resolved] = file
	return file.Root(), true
}

// RealPath returns the absolute path of an existing file, with no symbolic link in it.
func RealPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// yamlFilesIn lists the YAML files of a folder, by name, without those that editors and macOS hide there.
func yamlFilesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, e := range entries {
		ext := strings.ToLower(filepath.Ext(e.Name()))
		if !e.IsDir() && (ext == ".yml" || ext == ".yaml") && !strings.HasPrefix(e.Name(), ".") {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths, err
}

// topKeys reports whether a file is a mapping that has any of the keys.
func topKeys(path string, keys ...string) bool {
	file, err := yamlfile.Read(path)
	if err != nil {
		return false
	}
	top, _ := file.Root().Mapping()
	for _, key := range keys {
		if top.Get(key).Exists() {
			return true
		}
	}
	return false
}

// beside resolves a path that a file names.
func beside(file, path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}
