package gitops

import (
	"errors"
	"maps"
	"slices"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// Tree is all that one path asks for.
type Tree struct {
	Format  string
	Batches []Batch
	// Skipped counts what the files list but no cache can hold, by a noun for it.
	Skipped map[string]int
	// Uncached lists what a helmfile tree needs but the batch cannot ask for.
	Uncached []Uncached
	// Repositories are those of a helmfile tree: each alias once, then each URL that a local chart names with no alias.
	Repositories []Repository
	// Manifest is the path of the larder.yaml, if that is the format, and KubeVersion what its charts must support.
	Manifest, KubeVersion string
	// Owns, if not empty, is a prefix under which the tree is meant to name every set.
	Owns string

	files  map[string]*yamlfile.File // by real path
	faults yamlfile.Faults           // that belong to no parsed file
}

// Uncached is something that the files need and that no artifact can stand for.
type Uncached struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	What   string `json:"what"`
	Reason string `json:"reason"`
}

func newTree(format string) *Tree {
	return &Tree{Format: format, Skipped: map[string]int{}, files: map[string]*yamlfile.File{}}
}

// err returns every fault of every file.
func (t *Tree) err() error {
	faults := slices.Clone(t.faults)
	for _, f := range t.files {
		more, _ := errors.AsType[yamlfile.Faults](f.Err())
		faults = append(faults, more...)
	}
	return faults.Err()
}

// An Edit is the new content of a file.
type Edit struct {
	Path string // absolute, with no symbolic link in it
	Data []byte
}

// Edits returns the files that [Place.Pin] and [Place.Redirect] have changed. It writes none.
func (t *Tree) Edits() ([]Edit, error) {
	var edits []Edit
	for _, path := range slices.Sorted(maps.Keys(t.files)) {
		data, changed, err := t.files[path].Edited()
		if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
			t.faults = append(t.faults, faults...)
		} else if err != nil {
			return nil, err
		} else if changed {
			edits = append(edits, Edit{path, data})
		}
	}
	return edits, t.err()
}
