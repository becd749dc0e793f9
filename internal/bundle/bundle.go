// Package bundle moves a set and its blobs between services as one tar: the format of export and import.
// It knows nothing of HTTP or of who may do either.
//
// The tar's first file is the manifest. Each blob follows once, as blobs/sha256/<hex>.
package bundle

import (
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
)

const (
	manifestName = "larder-export.json"
	blobFolder   = "blobs/sha256/"
	// formatVersion changes only if a reader of this one would misread the next. New fields need no new version.
	formatVersion = 1
)

type manifest struct {
	FormatVersion int        `json:"formatVersion"`
	Set           string     `json:"set"`
	Revision      int        `json:"revision"`
	Artifacts     []artifact `json:"artifacts"`
}

type artifact struct {
	Name     string         `json:"name"`
	URL      string         `json:"url,omitempty"`
	Pinned   bool           `json:"pinned,omitempty"`
	SHA256   digest.Digest  `json:"sha256"`
	Size     int64          `json:"size"`
	Filename string         `json:"filename"`
	Repo     string         `json:"repo,omitempty"`
	Chart    string         `json:"chart,omitempty"`
	Version  string         `json:"version,omitempty"`
	Inputs   catalog.Inputs `json:"inputs,omitempty"`
	Uploaded bool           `json:"uploaded,omitempty"`
}
