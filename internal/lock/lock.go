// Package lock turns a manifest's branches and ranges into exact versions, URLs and hashes, and keeps them in
// larder.lock. It owns that file and the two kinds of catalog that versions come from. The search itself is
// resolve's, and every byte comes through the service.
package lock

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/yamlfile"
)

const formatVersion = 1

// File is a larder.lock.
type File struct {
	LockVersion int     `yaml:"lockVersion"`
	KubeVersion string  `yaml:"kubeVersion,omitempty"`
	Artifacts   []Entry `yaml:"artifacts"`
	// Skipped are the optional artifacts that were not to be had. They stay out until a later lock finds them.
	Skipped []Entry `yaml:"skipped,omitempty"`
}

// Entry is one locked artifact.
type Entry struct {
	Name    string        `json:"name"              yaml:"name"`
	Repo    string        `json:"repo,omitempty"    yaml:"repo,omitempty"`
	Chart   string        `json:"chart,omitempty"   yaml:"chart,omitempty"`
	Index   string        `json:"index,omitempty"   yaml:"index,omitempty"`
	Package string        `json:"package,omitempty" yaml:"package,omitempty"`
	Version string        `json:"version,omitempty" yaml:"version,omitempty"`
	URL     string        `json:"url"               yaml:"url"`
	SHA256  digest.Digest `json:"sha256"            yaml:"sha256,omitempty"`
}

// identity is the part of e that the manifest decides. It is equal for an artifact before and after an upgrade.
func (e Entry) identity() Entry {
	if e.Chart != "" || e.Package != "" {
		e.URL = ""
	}
	if e.Version = ""; e.URL != "" || e.Chart != "" || e.Package != "" {
		e.SHA256 = digest.Digest{}
	}
	return e
}

// byIdentity indexes a file, which may be nil.
func (f *File) byIdentity() map[Entry]Entry {
	entries := map[Entry]Entry{}
	if f != nil {
		for _, e := range f.Artifacts {
			entries[e.identity()] = e
		}
	}
	return entries
}

func (f *File) skips(w want) bool { return w.Optional && slices.Contains(f.Skipped, w.identity) }

// Path returns where the lock of a manifest is.
func Path(manifest string) string { return filepath.Join(filepath.Dir(manifest), "larder.lock") }

// Read reads a lock. It returns nil if there is none.
func Read(path string) (*File, error) {
	doc, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	text := func(m yamlfile.Mapping, key string) string {
		value, _ := m.Get(key).Text()
		return strings.TrimSpace(value)
	}
	// Unknown keys are passed over: a later program may add some without changing what these mean.
	top, _ := doc.Root().Mapping()
	if version := text(top, "lockVersion"); version != "1" {
		top.Get("lockVersion").Faultf("lockVersion is %q, and this program reads only %d: upgrade larder, or delete the file and run: larder lock", version, formatVersion)
		return nil, doc.Err()
	}
	f := &File{LockVersion: formatVersion, KubeVersion: text(top, "kubeVersion")}
	entry := func(item yamlfile.Node) (Entry, yamlfile.Mapping) {
		m, _ := item.Mapping()
		return Entry{
			Name: text(m, "name"), Repo: text(m, "repo"), Chart: text(m, "chart"), Index: text(m, "index"),
			Package: text(m, "package"), Version: text(m, "version"), URL: text(m, "url"),
		}, m
	}
	for _, item := range top.Get("skipped").Items() {
		e, _ := entry(item)
		f.Skipped = append(f.Skipped, e)
	}
	seen := map[Entry]bool{}
	for _, item := range top.Get("artifacts").Items() {
		e, m := entry(item)
		if e.SHA256, err = digest.Parse(text(m, "sha256")); err != nil {
			m.Get("sha256").Faultf("%v", err)
		}
		switch versioned := e.Chart != "" || e.Package != ""; {
		case e.Name == "" || versioned && (e.Version == "" || e.URL == ""):
			item.Faultf("an entry needs a name and, for a chart or a package, a version and a url")
		case seen[e.identity()]:
			item.Faultf("%s is locked twice, as a merge can leave it; delete one entry", e.Name)
		}
		seen[e.identity()] = true
		f.Artifacts = append(f.Artifacts, e)
	}
	return f, doc.Err()
}

// Bytes returns the file's text. It depends on nothing but the entries: not their order, nor the time.
func (f *File) Bytes() ([]byte, error) {
	for _, entries := range [][]Entry{f.Artifacts, f.Skipped} {
		slices.SortFunc(entries, func(a, b Entry) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.URL, b.URL), bytes.Compare(a.SHA256[:], b.SHA256[:]))
		})
	}
	text := bytes.NewBufferString("# Written by larder lock. Commit it, and change it with: larder lock --upgrade NAME\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(f), encoder.Close())
	return text.Bytes(), err
}
