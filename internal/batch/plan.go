package batch

import (
	"context"
	"errors"
	"fmt"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// Plan says what a request would do to its set. It asks no origin, and moves nothing.
func (r *Runner) Plan(ctx context.Context, req Request) (api.SetPlan, error) {
	revision, entries, err := r.catalog.Set(ctx, req.Set, 0)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return api.SetPlan{}, err
	}
	before, urls := map[string]catalog.Entry{}, map[digest.Digest]map[string]bool{}
	for _, e := range entries {
		if before[e.Name] = e; urls[e.Digest] == nil {
			urls[e.Digest] = map[string]bool{}
		}
		urls[e.Digest][e.URL] = true
	}
	expected := make([]cache.Artifact, len(req.items))
	for i, it := range req.items {
		if expected[i], err = r.expect(ctx, it, before[it.name]); err != nil {
			return api.SetPlan{}, err
		}
	}

	plan := api.SetPlan{Name: req.Set, Revision: revision.Number, Changes: []api.Change{}}
	named := map[string]bool{}
	for i, outcome := range r.cache.Hits(ctx, expected) {
		it := req.items[i]
		if outcome.Failure != nil {
			return api.SetPlan{}, outcome.Failure
		}
		skipped := it.optional && !outcome.Decided() && len(it.URLs) == 0 && it.ref.ID == ""
		if skipped || named[it.name] && req.Set != "" {
			continue
		}
		named[it.name] = true
		change := it.change(before[it.name], expected[i].Digest, outcome, req.Set != "")
		if had := urls[it.Digest]; len(it.URLs) > 0 && len(had) > 0 && !had[it.URL().Source()] && !had[""] {
			change.Warnings = []api.Warning{{Code: api.CodeURLUnverified, Message: "the URL has changed but the hash has not; was the hash forgotten?"}}
		}
		plan.Changes = append(plan.Changes, change)
	}
	for _, e := range entries {
		if !named[e.Name] {
			plan.Changes = append(plan.Changes, api.Change{
				Name: e.Name, URL: fetch.Mask(e.URL), Action: api.ActionRemove, Cached: true, From: e.Digest, FromVersion: e.Version,
			})
		}
	}
	return plan, nil
}

// expect returns an item pinned to the hash that it is known to have, or had last. That is zero if none is known.
func (r *Runner) expect(ctx context.Context, it item, old catalog.Entry) (cache.Artifact, error) {
	a := cache.Artifact{Digest: it.Digest}
	var err error
	switch {
	case it.Pinned():
		a.URLs = it.URLs
	case it.ref.Chart != "" && it.sameAs(old):
		a.Digest = old.Digest
	case it.ref.Chart != "":
		var known []catalog.KnownRelease
		if known, err = r.catalog.Releases(ctx, it.ref.ID, it.ref.URL, it.ref.Chart, it.ref.Version); len(known) == 1 {
			a.Digest = known[0].Digest
		}
	case it.ref.ID != "":
		var repo catalog.Repo
		repo, err = r.catalog.Repo(ctx, it.ref.ID)
		a.Digest = repo.Index
	default:
		var source catalog.Source
		source, err = r.catalog.Source(ctx, it.URL().Source())
		a.Digest = source.Digest
	}
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return a, fmt.Errorf("plan %s: %w", it.name, err)
	}
	return a, nil
}

// sameAs reports whether an entry comes from where it does.
func (it item) sameAs(e catalog.Entry) bool {
	return e.URL == it.URL().Source() && e.Repo == it.ref.URL && e.Chart == it.ref.Chart && e.Version == it.version
}

// change compares an item with the entry that has its name, which is zero if there is none.
// With no set to move, only a download is a change.
func (it item) change(old catalog.Entry, expected digest.Digest, outcome cache.Outcome, inSet bool) api.Change {
	c := api.Change{
		Name: it.name, URL: it.URL().String(), Cached: outcome.Decided(), Size: outcome.Blob.Size, Warnings: outcome.Warnings,
		From: old.Digest, FromVersion: old.Version, ToVersion: it.version,
	}
	open := !it.Pinned() && it.ref.Chart == "" // Only its origin can say what it is now.
	if !open {
		c.To = expected
	}
	switch {
	case old.Name == "" && (inSet || !c.Cached):
		c.Action = api.ActionAdd
	case inSet && (!it.sameAs(old) || !open && c.To != c.From):
		c.Action = api.ActionChange
	case open:
		c.Action = api.ActionCheck
	default:
		c.Action = api.ActionKeep
	}
	return c
}
