package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// A state is one of helmfile's state files, with its layers and bases merged.
type state struct {
	path string
	// built says that the nodes are from "helmfile build", so their lines are not the file's, and their versions are locked already.
	built    bool
	lockFile string

	repositories, releases, helmfiles []yamlfile.Node
}

// at returns where n stands in the user's files.
func (s *state) at(n yamlfile.Node) yamlfile.Position {
	if s.built && n.Position().File == s.path {
		return yamlfile.Position{File: s.path}
	}
	return n.Position()
}

// extend appends a document's lists, which is how helmfile merges a layer with its bases.
func (s *state) extend(doc yamlfile.Mapping) {
	s.repositories = append(s.repositories, doc.Get("repositories").Items()...)
	s.releases = append(s.releases, doc.Get("releases").Items()...)
	s.helmfiles = append(s.helmfiles, doc.Get("helmfiles").Items()...)
	s.lockFile = cmp.Or(textOf(doc, "lockFilePath"), s.lockFile)
}

// overlay lets each list that a later layer fills replace the earlier one, which is how helmfile merges layers.
func (s *state) overlay(layer *state) {
	if len(layer.repositories) > 0 {
		s.repositories = layer.repositories
	}
	if len(layer.releases) > 0 {
		s.releases = layer.releases
	}
	if len(layer.helmfiles) > 0 {
		s.helmfiles = layer.helmfiles
	}
	s.lockFile = cmp.Or(layer.lockFile, s.lockFile)
}

func textOf(m yamlfile.Mapping, key string) string {
	text, _ := m.Get(key).Text()
	return strings.TrimSpace(text)
}

// stateWalk gathers the states of a tree.
type stateWalk struct {
	tree   *Tree
	states []*state
	seen   map[string]bool // by real path
	// templated says that only helmfile can tell what the tree means.
	templated bool
	// remote says that the tree takes in a helmfile from elsewhere.
	remote bool
}

func newStateWalk() *stateWalk { return &stateWalk{tree: newTree(Helmfile), seen: map[string]bool{}} }

func (w *stateWalk) visit(path string, namedAt yamlfile.Position) {
	if resolved, err := RealPath(path); err == nil {
		if w.seen[resolved] {
			return
		}
		w.seen[resolved] = true
	}
	s := w.load(path, namedAt)
	w.states = append(w.states, s)
	w.templated = w.templated || slices.ContainsFunc(s.releases, isTemplatedRelease)
	for _, item := range s.helmfiles {
		for _, sub := range w.subFiles(s, item) {
			w.visit(sub, item.Position())
		}
	}
}

// isTemplatedRelease reports whether a release uses the templates that helmfile expands even in plain YAML.
func isTemplatedRelease(release yamlfile.Node) bool {
	fields, _ := release.Mapping()
	return !fields.Get("inherit").IsNull() || strings.Contains(textOf(fields, "chart")+textOf(fields, "version"), "{{")
}

// load merges the layers of a file, each with its bases.
func (w *stateWalk) load(path string, namedAt yamlfile.Position) *state {
	s := &state{path: path}
	for _, doc := range w.documents(path, namedAt) {
		layer := new(state)
		for _, base := range doc.Get("bases").Items() {
			if name := filled(base, "a base is empty"); isRemote(name) {
				w.templated = true // Only helmfile can fetch it.
			} else if name != "" {
				w.loadBase(layer, beside(path, name), base.Position())
			}
		}
		layer.extend(doc)
		s.overlay(layer)
	}
	return s
}

func (w *stateWalk) loadBase(layer *state, path string, namedAt yamlfile.Position) {
	docs := w.documents(path, namedAt)
	for _, doc := range docs {
		// Helmfile's rules for a base with layers or bases of its own are left to it.
		w.templated = w.templated || len(docs) > 1 || !doc.Get("bases").IsNull()
		layer.extend(doc)
	}
}

func (w *stateWalk) documents(path string, namedAt yamlfile.Position) (docs []yamlfile.Mapping) {
	if strings.HasSuffix(path, templateSuffix) {
		w.templated = true
		return nil
	}
	for _, root := range w.tree.openAll(path, namedAt) {
		doc, _ := root.Mapping()
		docs = append(docs, doc)
	}
	return docs
}

// subFiles returns the local files that an item of helmfiles names.
func (w *stateWalk) subFiles(s *state, item yamlfile.Node) []string {
	if item.IsMapping() {
		fields, _ := item.Mapping()
		item = fields.Get("path")
	}
	pattern := filled(item, "the path of a helmfile is empty")
	if isRemote(pattern) {
		w.remote = true
		w.tree.uncached(s.at(item), withoutSecrets(pattern), "it is a remote helmfile")
		return nil
	}
	if pattern == "" {
		return nil
	}
	path := beside(s.path, pattern)
	matches := []string{path}
	if !exists(path) && strings.ContainsAny(pattern, "*?[") {
		var err error
		if matches, err = filepath.Glob(path); err != nil || len(matches) == 0 {
			w.tree.uncached(s.at(item), pattern, "no file matches it")
		}
	}
	var files []string
	for _, match := range matches {
		if isDir(match) {
			files = append(files, stateFilesIn(match)...)
		} else {
			files = append(files, match)
		}
	}
	return files
}

func isRemote(path string) bool { return strings.Contains(path, "://") || strings.Contains(path, "::") }

// sourceLine is how "helmfile build" begins each state.
var sourceLine = regexp.MustCompile(`(?m)^---\r?\n#  Source: (.*?)\r?$`)

// build takes the states from "helmfile build". Its output has passwords in it, so it is never written anywhere.
func (w *stateWalk) build(ctx context.Context, path string, flags []string) error {
	cmd := exec.CommandContext(ctx, "helmfile", slices.Concat([]string{"--file", path, "--allow-no-matching-release"}, flags, []string{"build"})...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is templated, so reading it needs helmfile on PATH", path)
	} else if err != nil {
		return fmt.Errorf("helmfile build: %w\n%s", err, &complaint)
	}
	heads := sourceLine.FindAllSubmatchIndex(output, -1)
	for i, head := range heads {
		end := len(output)
		if i+1 < len(heads) {
			end = heads[i+1][0]
		}
		s := &state{path: fromHere(string(output[head[2]:head[3]])), built: true}
		file, err := yamlfile.Parse(s.path, output[head[1]:end])
		if err != nil {
			return fmt.Errorf("read what helmfile build printed for %w", err)
		}
		w.tree.files[fmt.Sprint("built ", i)] = file
		top, _ := file.Root().Mapping()
		s.extend(top)
		w.states = append(w.states, s)
	}
	return nil
}

// fromHere shortens an absolute path that lies below the working folder.
func fromHere(path string) string {
	if here, err := os.Getwd(); err == nil && inside(here, path) != "" {
		return inside(here, path)
	}
	return path
}

// openAll is like open, for a file of many documents.
func (t *Tree) openAll(path string, namedAt yamlfile.Position) []yamlfile.Node {
	if resolved, err := RealPath(path); err == nil && t.files[resolved] == nil {
		file, err := yamlfile.ReadAll(path)
		if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
			t.faults = append(t.faults, faults...)
			return nil
		} else if err == nil {
			t.files[resolved] = file
		}
	}
	if _, ok := t.open(path, namedAt); !ok {
		return nil
	}
	resolved, _ := RealPath(path) // open has just resolved it.
	return t.files[resolved].Documents()
}

func (t *Tree) faultf(at yamlfile.Position, format string, args ...any) {
	t.faults = append(t.faults, yamlfile.Fault{Position: at, Cause: fmt.Sprintf(format, args...)})
}

func (t *Tree) uncached(at yamlfile.Position, what, reason string) {
	t.Uncached = append(t.Uncached, Uncached{File: at.File, Line: at.Line, What: what, Reason: reason})
}
