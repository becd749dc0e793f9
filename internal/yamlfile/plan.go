package yamlfile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// plan works out what the queued edits mean, on the tree alone.
type plan struct {
	file    *File
	copies  map[*yaml.Node]*yaml.Node // the edited copy of each node that is neither replaced nor removed
	changes []change                  // inner mappings first
	faults  Faults
}

// change is what must be written in one mapping. Entries are numbered as in the file.
type change struct {
	mapping  *yaml.Node
	replaced map[int]string
	removed  map[int]bool
	added    map[int][]edit // by the entry they follow, or -1 if none is left
}

func (p *plan) faultf(line int, format string, args ...any) {
	p.faults = append(p.faults, Fault{Position{p.file.name, line}, fmt.Sprintf(format, args...)})
}

// apply returns a copy of n with the edits made. It goes in file order, so it meets an anchor before its aliases.
func (p *plan) apply(n *yaml.Node) *yaml.Node {
	edited := new(*n)
	edited.Content = nil
	p.copies[n] = edited
	switch n.Kind {
	case yaml.AliasNode:
		if target, kept := p.copies[n.Alias]; kept {
			edited.Alias = target
		} else {
			p.faultf(n.Line, "alias %s stands for the value on line %d, which is to be changed; write the value out here", quote(n.Value), n.Alias.Line)
		}
	case yaml.MappingNode:
		p.applyMapping(n, edited)
	default:
		for _, item := range n.Content {
			edited.Content = append(edited.Content, p.apply(item))
		}
	}
	return edited
}

// queued returns the edits of a mapping, one for each key, in order and by key.
func (p *plan) queued(mapping *yaml.Node) (edits []edit, byKey map[string]edit) {
	byKey = map[string]edit{}
	for _, e := range p.file.edits[mapping] {
		if first, seen := byKey[e.key]; !seen {
			edits, byKey[e.key] = append(edits, e), e
		} else if first.value != e.value || first.remove != e.remove {
			p.faultf(mapping.Line, "%s cannot be both %v and %v; if aliases share this mapping, write each out", quote(e.key), first, e)
		}
	}
	return edits, byKey
}

func (p *plan) applyMapping(n, edited *yaml.Node) {
	edits, byKey := p.queued(n)
	c := change{mapping: n, replaced: map[int]string{}, removed: map[int]bool{}, added: map[int][]edit{}}
	var kept []int
	follows := map[string]int{} // for each key written, the last of kept that is not below it
	for i := range len(n.Content) / 2 {
		key, value := n.Content[2*i], n.Content[2*i+1]
		e, asked := byKey[resolve(key).Value]
		switch {
		case e.remove:
			c.removed[i] = true
		case asked && (!holds(resolve(value), e.value) || value.Kind == yaml.AliasNode && p.copies[value.Alias] == nil):
			c.replaced[i] = e.value
			edited.Content = append(edited.Content, p.apply(key), textNode(e.value, value.Anchor, key.Line))
		default:
			edited.Content = append(edited.Content, p.apply(key), p.apply(value))
		}
		if !e.remove {
			kept = append(kept, i)
		}
		follows[resolve(key).Value] = max(len(kept)-1, 0)
	}

	inherited := p.checkMerges(n, edited, byKey)
	for _, e := range edits {
		if _, written := follows[e.key]; written || e.remove || inherited[e.key] {
			continue
		}
		place := -1
		if at, ok := follows[e.after]; ok && len(kept) > 0 {
			place = kept[at]
		} else if len(kept) > 0 {
			place = kept[len(kept)-1]
		}
		c.added[place] = append(c.added[place], e)
	}
	if len(c.replaced)+len(c.removed)+len(c.added) > 0 {
		edited.Content = c.withAdded(edited.Content, kept)
		p.changes = append(p.changes, c)
	}
}

// withAdded returns the keys and values of the kept entries, with those of the added ones in their places.
func (c change) withAdded(content []*yaml.Node, kept []int) []*yaml.Node {
	var all []*yaml.Node
	add := func(place int) {
		for _, e := range c.added[place] {
			all = append(all, textNode(e.key, "", c.mapping.Line), textNode(e.value, "", c.mapping.Line))
		}
	}
	add(-1)
	for at, i := range kept {
		all = append(all, content[2*at:2*at+2]...)
		add(i)
	}
	return all
}

// checkMerges records a fault for each key that a merge would change against the mapping's own edits.
// It returns the keys whose wanted value the mapping has both before and after, and so need not be added.
func (p *plan) checkMerges(n, edited *yaml.Node, byKey map[string]edit) map[string]bool {
	if !slices.ContainsFunc(n.Content, func(key *yaml.Node) bool { return resolve(key).Tag == mergeTag }) {
		return nil
	}
	scratch := &File{} // The reader reports a malformed merge.
	before, _ := Node{file: scratch, value: n}.Mapping()
	after, _ := Node{file: scratch, value: edited}.Mapping()
	inherited := map[string]bool{}
	for _, key := range slices.Concat(before.keys, after.keys) {
		was, now := before.values[key].value, after.values[key].value
		switch e, asked := byKey[key]; {
		case e.remove && now != nil:
			p.faultf(n.Line, "cannot remove %s: it comes through a merge (<<); remove it from line %d", quote(key), after.values[key].line)
		case asked:
			inherited[key] = holds(was, e.value) && holds(now, e.value)
		case (was == nil) != (now == nil) || p.copies[was] != now:
			p.faultf(n.Line, "this mapping merges (<<) one whose %s is to be changed, and would change with it; give it that key of its own", quote(key))
		}
	}
	return inherited
}

// holds reports whether n reads as this text.
func holds(n *yaml.Node, text string) bool {
	return n != nil && n.Kind == yaml.ScalarNode && !isNull(n) && n.Value == text &&
		(n.Style&yaml.TaggedStyle == 0 || n.Tag == strTag)
}

func textNode(text, anchor string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: strTag, Value: text, Anchor: anchor, Line: line}
}
