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
	Places  []Place // of each artifact

	positions map[string]yamlfile.Position // by JSON pointer into Request
	// parts has, for each artifact that was taken from another batch, that batch and its index there.
	parts []part
}

func newBatch(file string) Batch {
	return Batch{
		Request:   api.EnsureRequest{Artifacts: []api.Artifact{}},
		positions: map[string]yamlfile.Position{"": {File: file}},
	}
}

type part struct {
	batch *Batch
	index int
}

// Join returns a batch that names no set, with the artifacts of all the batches in order.
func Join(batches []Batch) Batch {
	whole := newBatch("")
	for i := range batches {
		req := batches[i].Request
		whole.Request.VerifyURLs, whole.Request.AllowStale = req.VerifyURLs, req.AllowStale
		for j := range req.Artifacts {
			whole.take(&batches[i], j)
		}
	}
	return whole
}

// Select returns a batch that names no set, with the artifacts at the indexes that keep accepts.
func (b Batch) Select(keep func(i int) bool) Batch {
	some := newBatch("")
	for i := range b.Places {
		if keep(i) {
			some.take(&b, i)
		}
	}
	return some
}

// Drop leaves out the artifacts at the indexes given.
func (b *Batch) Drop(indexes map[int]bool) {
	rest := b.Select(func(i int) bool { return !indexes[i] })
	b.Request.Artifacts, b.Places, b.parts = rest.Request.Artifacts, rest.Places, rest.parts
}

func (b *Batch) take(from *Batch, i int) {
	b.Request.Artifacts = append(b.Request.Artifacts, from.Request.Artifacts[i])
	b.Places, b.parts = append(b.Places, from.Places[i]), append(b.parts, part{from, i})
}

// Position returns where the i-th artifact is named.
func (b Batch) Position(i int) yamlfile.Position { return b.Locate(artifactPointer(i)) }

// Locate returns the place of the field that a JSON pointer into the request names, such as /artifacts/3/url.
// For a field that the file leaves out, it returns the place of what encloses it.
func (b Batch) Locate(pointer string) yamlfile.Position {
	index, field, _ := strings.Cut(strings.TrimPrefix(pointer, "/artifacts/"), "/")
	if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(b.parts) {
		return b.parts[i].batch.Locate(artifactPointer(b.parts[i].index) + "/" + field)
	}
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
