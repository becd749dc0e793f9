package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// Strategy says what becomes of a list that a later source sets again.
type Strategy string

const (
	// Override replaces the list, as helm does.
	Override Strategy = "override"
	// ListConcatenate joins the lists in source order, and keeps duplicates.
	ListConcatenate Strategy = "listConcatenate"
)

// Source is the content of one values file, and what messages call it.
type Source struct {
	Label string
	Data  []byte
}

// Values are merged values that remember where each was set. They never change, and the zero Values are empty.
type Values struct{ root setting }

// setting is one value: a mapping if keys is not nil, a list if items is not nil, and otherwise a scalar.
type setting struct {
	keys   map[string]setting
	items  []setting
	scalar any                 // as Helm holds it: nil, bool, float64 or string
	places []yamlfile.Position // one for each source that has a part in the value
}

// Merge reads each source as helm reads a values file, and lays later ones over earlier.
// Nulls stay, since they delete keys of the chart's defaults. The empty strategy is [Override].
func Merge(sources []Source, s Strategy) (Values, error) {
	if s != "" && s != Override && s != ListConcatenate {
		return Values{}, fmt.Errorf("unknown strategy %q; use %s or %s", s, Override, ListConcatenate)
	}
	root := setting{keys: map[string]setting{}}
	for _, source := range sources {
		next, err := source.load()
		if err != nil {
			return Values{}, err
		}
		root = overlay(root, next, s)
	}
	return Values{root}, nil
}

// overlay lays next over base, whose storage it reuses.
func overlay(base, next setting, s Strategy) setting {
	switch {
	case base.keys != nil && next.keys != nil:
		for key, value := range next.keys {
			base.keys[key] = overlay(base.keys[key], value, s)
		}
	case base.items != nil && next.items != nil && s == ListConcatenate:
		base.items = append(base.items, next.items...)
	default:
		return next
	}
	base.places = append(base.places, next.places...)
	return base
}

// MarshalJSON returns the values as one object with sorted keys.
func (v Values) MarshalJSON() ([]byte, error) { return json.Marshal(v.root.table()) }

// table returns a mapping in Helm's form. It is a fresh copy, because Helm and templates write to it.
func (s setting) table() map[string]any {
	table := make(map[string]any, len(s.keys))
	for key, value := range s.keys {
		table[key] = value.plain()
	}
	return table
}

func (s setting) plain() any {
	switch {
	case s.keys != nil:
		return s.table()
	case s.items != nil:
		list := make([]any, len(s.items))
		for i, item := range s.items {
			list[i] = item.plain()
		}
		return list
	}
	return s.scalar
}

func (s setting) sortedKeys() []string { return slices.Sorted(maps.Keys(s.keys)) }
