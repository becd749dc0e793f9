package gitops

import (
	"strings"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// Spec is what a manifest says of an artifact besides what a batch takes. The artifact's Version is then as written,
// and may be a branch or a range.
type Spec struct {
	Index, Package string // a Python package index, and a package in it
	Core           bool
	Release        Release // of a chart
}

// A Place is where an artifact is written, and the means to change it there.
type Place struct {
	Spec

	// Via is the line that refers to the artifact's file, if it has a file of its own.
	Via yamlfile.Position

	fields  yamlfile.Mapping
	urlKey  string
	hashKey string // empty where the format has no room for a hash
	// floats says that the file asks for whatever the URL serves.
	floats bool
	// absolute says that the file was reached by an absolute path, which a copy of the tree would still follow.
	absolute bool
}

// Pinnable reports whether the artifact has a URL and may have a hash.
func (p Place) Pinnable() bool {
	return p.hashKey != "" && !p.floats && !p.fields.Get(p.urlKey).IsNull()
}

// Pinned reports whether a hash is written.
func (p Place) Pinned() bool { return !p.fields.Get(p.hashKey).IsNull() }

// Pin writes a hash. Nothing reaches the file until its [Edit] is written.
func (p Place) Pin(d digest.Digest) {
	if written := p.fields.Get(p.hashKey); p.hashIsVariable() {
		written.Faultf("%s comes from a variable, so change it there, to %s", p.hashKey, d)
		return
	}
	p.fields.Set(p.hashKey, d.String(), p.urlKey)
}

func (p Place) hashIsVariable() bool {
	text, _ := p.fields.Get(p.hashKey).Text()
	return strings.Contains(text, "$")
}

// Redirect makes a Fleet package download from link, and pins it where there is room for a hash.
func (p Place) Redirect(link string, d digest.Digest) {
	p.fields.Set(p.urlKey, strings.ReplaceAll(link, "$", "%24"), p.hashKey) // Fleet would take $ for a variable.
	if p.hashKey == "" {
		return
	}
	if !p.hashIsVariable() {
		p.Pin(d)
	}
	p.fields.Delete(alwaysDownloadKey)
}
