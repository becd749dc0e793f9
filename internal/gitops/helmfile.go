package gitops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// Helmfile is the format of a tree of helmfile's state files.
const Helmfile = "helmfile"

const (
	helmfileChoices = "helmfile.yaml, helmfile.yaml.gotmpl or helmfile.d"
	templateSuffix  = ".gotmpl"
)

func claimsHelmfile(path string) bool {
	if !isDir(path) {
		return strings.HasSuffix(path, templateSuffix) || strings.HasPrefix(filepath.Base(path), "helmfile.") || isStateFile(path)
	}
	if claimsManifest(path) || claimsFleet(path) {
		return false
	}
	return DefaultHelmfile(path) != "" || filepath.Base(path) == "helmfile.d" || slices.ContainsFunc(stateFilesIn(path), isStateFile)
}

func isStateFile(path string) bool {
	file, err := yamlfile.ReadAll(path)
	return err == nil && slices.ContainsFunc(file.Documents(), func(doc yamlfile.Node) bool {
		top, _ := doc.Mapping()
		has := func(key string) bool { return top.Get(key).Exists() }
		return !has("artifacts") && slices.ContainsFunc([]string{"releases", "repositories", "helmfiles", "bases"}, has)
	})
}

// DefaultHelmfile returns what helmfile reads when it is run in dir with no --file, or "" if there is nothing.
func DefaultHelmfile(dir string) string {
	for _, name := range []string{"helmfile.yaml", "helmfile.yaml" + templateSuffix, "helmfile.d"} {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// stateFilesIn lists what helmfile reads of a folder.
func stateFilesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // A folder that cannot be read has no files, which the callers report.
	var paths []string
	for _, e := range entries {
		ext := filepath.Ext(strings.TrimSuffix(e.Name(), templateSuffix))
		if !e.IsDir() && (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(e.Name(), ".") {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

func readHelmfile(path string, opts Options) (*Tree, error) {
	if found := DefaultHelmfile(path); found != "" {
		path = found
	}
	t, err := ReadHelmfile(context.Background(), path, opts)
	if err != nil {
		return nil, err
	}
	for _, file := range t.files {
		if len(file.Documents()) > 0 {
			return t, nil
		}
	}
	// A file cut short, or a misspelt environment, must not pass for a wish to empty the set.
	return nil, fmt.Errorf("%s is empty, or has nothing for this environment", path)
}

// ReadHelmfile makes one batch of all that "helmfile --file path" would need: each repository once, and each exact
// chart version once. It reads plain YAML itself, and runs "helmfile build" only if some part is templated.
func ReadHelmfile(ctx context.Context, path string, opts Options) (*Tree, error) {
	files := []string{path}
	if isDir(path) {
		if files = stateFilesIn(path); len(files) == 0 {
			return nil, nothingToRead(path, helmfileChoices)
		}
	}
	w := newStateWalk()
	for _, file := range files {
		w.visit(file, yamlfile.Position{File: file})
	}
	if w.templated || w.remote && opts.RemoteHelmfiles {
		w = newStateWalk()
		if err := w.build(ctx, path, opts.HelmfileFlags); err != nil {
			return nil, err
		}
	}
	b := collectCharts(w.tree, w.states, path)
	if opts.Set != "" {
		b.Request.Set = opts.Set
		b.positions["/set"] = yamlfile.Position{File: "--set"}
	}
	w.tree.Batches = []Batch{b}
	return w.tree, w.tree.err()
}
