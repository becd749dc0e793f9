package yamlfile

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// edit is one queued change to one key of a mapping.
type edit struct {
	key, value, after string
	remove            bool
}

func (e edit) String() string {
	if e.remove {
		return "removed"
	}
	return "set to " + quote(e.value)
}

// Set queues an edit that gives key this text. A key written in m keeps its place, quoting and comment.
// Any other is added after the entry named after, or last if m does not write that.
// Reading m still gives the old value; [File.Edited] makes the edit, or says why it cannot.
func (m Mapping) Set(key, value, after string) {
	f := m.node.file
	if !m.node.IsMapping() {
		f.refused = append(f.refused, Fault{m.node.Position(), fmt.Sprintf("cannot set %s: %s is not a mapping", quote(key), m.node.label)})
		return
	}
	f.edits[m.node.value] = append(f.edits[m.node.value], edit{key: key, value: value, after: after})
}

// Delete queues the removal of key, which may be absent. [File.Edited] refuses it if a merge would still supply the key.
func (m Mapping) Delete(key string) {
	if f := m.node.file; m.node.IsMapping() {
		f.edits[m.node.value] = append(f.edits[m.node.value], edit{key: key, remove: true})
	}
}

// Edited returns the original bytes with the queued edits, and whether they differ.
// The error is a [Faults], which [File.Err] reports too from then on. Edits are refused if they contradict each other,
// or if an alias or a merge would carry one to a place that did not ask for it.
func (f *File) Edited() (data []byte, changed bool, err error) {
	p := plan{file: f, copies: map[*yaml.Node]*yaml.Node{}, faults: append(Faults(nil), f.refused...)}
	if len(f.edits) > 0 {
		want := p.apply(f.root)
		if len(p.faults) == 0 && len(p.changes) > 0 {
			data = p.write(want)
		}
	}
	if len(p.faults) > 0 {
		f.faults = append(f.faults, p.faults...)
		return nil, false, p.faults.Err()
	}
	if len(p.changes) == 0 {
		return f.data, false, nil
	}
	return data, true, nil
}

// write makes the planned changes, and returns the bytes only if they read back as want.
func (p *plan) write(want *yaml.Node) []byte {
	w := writer{source: newSource(p.file)}
	for _, c := range p.changes {
		w.change(c)
	}
	line := p.changes[0].mapping.Line
	for _, data := range w.results() {
		got, err := Parse(p.file.name, data)
		if len(data) > maxSize {
			p.faultf(0, "the edited file would be larger than the limit of %d MiB", maxSize>>20)
			return nil
		}
		if err != nil || got.root == nil {
			continue
		}
		n := difference(want, got.root)
		if n == nil {
			return data
		}
		line = n.Line
	}
	p.faultf(line, "cannot edit YAML written this way without changing its meaning; make the change by hand")
	return nil
}

// difference returns the first node of want that got does not match, or nil.
func difference(want, got *yaml.Node) *yaml.Node {
	if want.Kind != got.Kind || want.Value != got.Value || want.Anchor != got.Anchor ||
		want.ShortTag() != got.ShortTag() || len(want.Content) != len(got.Content) {
		return want
	}
	for i, child := range want.Content {
		if n := difference(child, got.Content[i]); n != nil {
			return n
		}
	}
	return nil
}
