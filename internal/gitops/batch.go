package gitops

import (
	"strconv"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// Batch is one ensure request, and the places in the files that its parts came from.
type Batch struct {
	Request api.EnsureRequest

	positions map[string]yamlfile.Position // by JSON pointer into Request
}

func newBatch(file string) Batch {
	return Batch{
		Request:   api.EnsureRequest{Artifacts: []api.Artifact{}},
		positions: map[string]yamlfile.Position{"": {File: file}},
	}
}

// Position returns where the i-th artifact is named.
func (b Batch) Position(i int) yamlfile.Position { return b.Locate(artifactPointer(i)) }

// Locate returns the place of the field that a JSON pointer into the request names, such as /artifacts/3/url.
// For a field that the file leaves out, it returns the place of what encloses it.
func (b Batch) Locate(pointer string) yamlfile.Position {
	for {
		if at, ok := b.positions[pointer]; ok || pointer == "" {
			return at
		}
		pointer = pointer[:max(strings.LastIndexByte(pointer, '/'), 0)]
	}
}

// note records that the field at pointer came from n, and returns n.
func (b Batch) note(pointer string, n yamlfile.Node) yamlfile.Node {
	if n.Exists() {
		b.positions[pointer] = n.Position()
	}
	return n
}

func artifactPointer(i int) string { return "/artifacts/" + strconv.Itoa(i) }
