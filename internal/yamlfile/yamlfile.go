// Package yamlfile reads a YAML or JSON file as people save it, says where it is wrong, and edits it in place.
// It owns encodings, limits, anchors and positions. It knows no file's schema, and imports nothing of Larder.
//
// A reader walks down from [File.Root]. A [Node] of the wrong shape records a fault and yields a zero value,
// so the walk goes on and [File.Err] reports every fault at once.
package yamlfile

import (
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"
)

// maxSize is the length in bytes of the largest file read.
const maxSize = 8 << 20

// maxDocuments is the most that [ReadAll] takes from one file.
const maxDocuments = 10_000

// File is one parsed file, and the faults found in it so far.
type File struct {
	name   string
	data   []byte // as given to Parse
	json   bool
	root   *yaml.Node
	later  []*yaml.Node // the documents after root
	most   int          // how many documents it may hold
	faults Faults

	edits   map[*yaml.Node][]edit // by mapping
	refused Faults                // edits that could not be queued
}

// Read parses the file at path, which must hold one document.
func Read(path string) (*File, error) { return readFile(path, 1) }

// ReadAll parses a file that may hold many [File.Documents]. Such a file is for reading, not for editing.
func ReadAll(path string) (*File, error) { return readFile(path, maxDocuments) }

func readFile(path string, most int) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, err
	}
	return parse(path, data, most)
}

// Parse reads data, which positions will call name. The error, if any, is a [Faults].
// The File keeps data, so the caller must not change it.
func Parse(name string, data []byte) (*File, error) { return parse(name, data, 1) }

func parse(name string, data []byte, most int) (*File, error) {
	f := &File{name: name, data: data, most: most, edits: map[*yaml.Node][]edit{}}
	if len(data) > maxSize {
		f.faultf(0, "the file is larger than the limit of %d MiB", maxSize>>20)
		return nil, f.Err()
	}
	text, ok := f.decode(data)
	if f.json = ok && isJSON(name, text); f.json {
		ok = f.parseJSON(text)
	} else if ok {
		ok = f.parseYAML(text)
	}
	if !ok || !f.checkTree() {
		return nil, f.Err()
	}
	return f, nil
}

// Name returns what positions call the file.
func (f *File) Name() string { return f.name }

// Root returns the document's top value, which is null in an empty file.
func (f *File) Root() Node {
	root := Node{file: f, label: "the file", line: 1}
	if f.root == nil {
		return root
	}
	return root.child(root.label, f.root.Line, f.root)
}

// Documents returns the top value of each document that is not empty.
func (f *File) Documents() []Node {
	if f.root == nil {
		return nil
	}
	first := f.Root()
	roots := []Node{first}
	for _, n := range f.later {
		roots = append(roots, first.child("the document", n.Line, n))
	}
	return roots
}

// Err returns the faults recorded so far as a [Faults], or nil if there are none.
func (f *File) Err() error { return f.faults.Err() }

func (f *File) faultf(line int, format string, args ...any) {
	f.faults = append(f.faults, Fault{Position{f.name, line}, fmt.Sprintf(format, args...)})
}
