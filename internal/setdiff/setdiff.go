// Package setdiff compares two revisions of sets by artifact. It looks into no blob.
package setdiff

import (
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
)

// Compare returns the artifacts that differ, by name.
func Compare(from, to []api.Entry) []api.Change {
	before := make(map[string]api.Entry, len(from))
	for _, e := range from {
		before[e.Name] = e
	}
	var changes []api.Change
	for _, e := range to {
		old, had := before[e.Name]
		delete(before, e.Name)
		change := api.Change{
			Name: e.Name, URL: e.URL, Action: api.ActionChange, Cached: true,
			From: old.SHA256, To: e.SHA256, FromVersion: old.Version, ToVersion: e.Version,
		}
		switch {
		case !had:
			change.Action = api.ActionAdd
		case old.SHA256 != e.SHA256:
		case old.URL == e.URL && old.Repo == e.Repo && old.Version == e.Version:
			continue
		default:
			change.Warnings = []api.Warning{{Code: api.CodeURLUnverified, Message: "it is said to come from elsewhere, but its hash is the same"}}
		}
		changes = append(changes, change)
	}
	for _, e := range before {
		changes = append(changes, api.Change{Name: e.Name, URL: e.URL, Action: api.ActionRemove, Cached: true, From: e.SHA256, FromVersion: e.Version})
	}
	slices.SortFunc(changes, func(a, b api.Change) int { return strings.Compare(a.Name, b.Name) })
	return changes
}
