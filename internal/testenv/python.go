package testenv

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// PythonIndex is a Python package index on an Origin. Its pages have relative file
// URLs, honour Accept and answer If-None-Match.
type PythonIndex struct {
	*Origin

	// URL is the index's address, ending in /simple.
	URL string

	// Set these before use, to stand for an index with no JSON, no separate
	// metadata or no hashes.
	HTMLOnly, NoMetadata, NoHashes bool

	t        testing.TB
	mu       sync.Mutex
	projects map[string]map[string]pythonFile // by normalised name, then version
}

// pythonFile is an entry of a JSON page.
type pythonFile struct {
	Filename string            `json:"filename"`
	URL      string            `json:"url"`
	Hashes   map[string]string `json:"hashes"`
	Metadata map[string]string `json:"core-metadata,omitzero"`
	Yanked   bool              `json:"yanked"`
}

// NewPythonIndex returns an empty index that o serves.
func NewPythonIndex(t testing.TB, o *Origin) *PythonIndex {
	return &PythonIndex{Origin: o, URL: o.URL + "/simple", t: t, projects: map[string]map[string]pythonFile{}}
}

// Add publishes a pure wheel that pip can install, with those Requires-Dist and one module
// named as the project, with underscores. The same arguments give the same bytes.
// Adding a version again replaces it.
func (p *PythonIndex) Add(project, version string, requires ...string) (wheel []byte) {
	p.t.Helper()
	name, module := pythonName(project, "-"), pythonName(project, "_")
	metadata := fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", project, version)
	for _, r := range requires {
		metadata = fmt.Appendf(metadata, "Requires-Dist: %s\n", r)
	}
	wheel, err := buildWheel(module, version, metadata)
	if err != nil {
		p.t.Fatalf("build a wheel of %s: %v", project, err)
	}
	filename := module + "-" + version + "-py3-none-any.whl"
	f := pythonFile{Filename: filename, URL: "../../files/" + filename, Hashes: p.hashes(wheel)}
	p.Serve("/files/"+filename, wheel)
	if !p.NoMetadata {
		f.Metadata = p.hashes(metadata)
		p.Serve("/files/"+filename+".metadata", metadata)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.projects[name] == nil {
		p.projects[name] = map[string]pythonFile{}
	}
	p.projects[name][version] = f
	p.Handle("/simple/"+name+"/", func(w http.ResponseWriter, r *http.Request) { p.servePage(w, r, name) })
	return wheel
}

// Yank marks a version as withdrawn. Its wheel is still served.
func (p *PythonIndex) Yank(project, version string) {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.published(project, version)
	f.Yanked = true
	p.projects[pythonName(project, "-")][version] = f
}

// Remove takes a version off its page, and makes its files answer 404.
func (p *PythonIndex) Remove(project, version string) {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.published(project, version)
	p.Origin.Remove("/files/" + f.Filename)
	p.Origin.Remove("/files/" + f.Filename + ".metadata")
	delete(p.projects[pythonName(project, "-")], version)
}

func (p *PythonIndex) published(project, version string) pythonFile {
	p.t.Helper()
	f, ok := p.projects[pythonName(project, "-")][version]
	if !ok {
		p.t.Fatalf("the index has no %s %s", project, version)
	}
	return f
}

func (p *PythonIndex) hashes(data []byte) map[string]string {
	if p.NoHashes {
		return map[string]string{}
	}
	return map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(data))}
}

func (p *PythonIndex) servePage(w http.ResponseWriter, r *http.Request, name string) {
	const jsonType = "application/vnd.pypi.simple.v1+json"
	files := []pythonFile{}
	p.mu.Lock()
	for _, version := range slices.Sorted(maps.Keys(p.projects[name])) {
		files = append(files, p.projects[name][version])
	}
	p.mu.Unlock()

	contentType, page := "text/html", pythonHTML(files)
	if !p.HTMLOnly && strings.Contains(r.Header.Get("Accept"), jsonType) {
		list, _ := json.Marshal(files) // Strings and booleans cannot fail.
		contentType, page = jsonType, fmt.Appendf(nil, `{"meta":{"api-version":"1.0"},"name":%q,"files":%s}`, name, list)
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Vary", "Accept")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(page)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(page))
}

func pythonHTML(files []pythonFile) []byte {
	page := []byte("<!DOCTYPE html>\n<html><body>\n")
	for _, f := range files {
		href, attributes := f.URL, ""
		if sum := f.Hashes["sha256"]; sum != "" {
			href += "#sha256=" + sum
		}
		if sum := f.Metadata["sha256"]; sum != "" {
			attributes = ` data-core-metadata="sha256=` + sum + `"`
		} else if f.Metadata != nil {
			attributes = ` data-core-metadata="true"`
		}
		if f.Yanked {
			attributes += ` data-yanked=""`
		}
		page = fmt.Appendf(page, "<a href=\"%s\"%s>%s</a><br>\n", html.EscapeString(href), attributes, html.EscapeString(f.Filename))
	}
	return append(page, "</body></html>\n"...)
}

// buildWheel stores its files uncompressed, so that the bytes do not depend on Go's version.
func buildWheel(module, version string, metadata []byte) ([]byte, error) {
	info := module + "-" + version + ".dist-info/"
	files := map[string][]byte{
		module + "/__init__.py": fmt.Appendf(nil, "__version__ = %q\n", version),
		info + "METADATA":       metadata,
		info + "WHEEL":          []byte("Wheel-Version: 1.0\nGenerator: testenv\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
	}
	names := slices.Sorted(maps.Keys(files))
	var record []byte
	for _, name := range names {
		sum := sha256.Sum256(files[name])
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(files[name]))
	}
	files[info+"RECORD"] = fmt.Appendf(record, "%sRECORD,,\n", info)

	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for _, name := range append(names, info+"RECORD") {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Modified: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return wheel.Bytes(), err
}

var pythonSeparators = regexp.MustCompile(`[-_.]+`)

func pythonName(project, separator string) string {
	return pythonSeparators.ReplaceAllString(strings.ToLower(project), separator)
}
