package inspect

import (
	"cmp"
	"context"
	"strconv"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/paging"
)

// CheckSetName refuses what cannot be the name of a set.
func CheckSetName(name string) error {
	if err := batch.CheckSetName(name); err != nil {
		return invalid("set: " + err.Error())
	}
	return nil
}

// ExplainSet turns the catalog's "not found" into a failure that names the set, and the revision unless it is 0.
func ExplainSet(err error, set string, revision int) error {
	if revision > 0 {
		return explain(err, "no set named %q has a kept revision %d", set, revision)
	}
	return explain(err, "there is no set named %q", set)
}

func showRevision(r catalog.Revision) api.Revision {
	return api.Revision{Name: r.Set, Revision: r.Number, ArtifactCount: r.Artifacts, Size: r.Size, CreatedAt: r.CreatedAt, CreatedBy: r.CreatedBy}
}

// Sets lists the sets whose names begin with prefix.
func (in *Inspector) Sets(ctx context.Context, prefix string, p paging.Page) (page api.SetPage, err error) {
	if !paging.Storable(prefix) {
		return page, invalid("prefix must be printable UTF-8")
	}
	rows, err := in.Catalog.Sets(ctx, prefix, p.After, p.Ask())
	page.Sets, page.Next = paging.Fill(p, rows, showRevision, func(r catalog.Revision) string { return r.Set })
	return page, err
}

// Revisions lists the kept revisions of a set, the newest first.
func (in *Inspector) Revisions(ctx context.Context, set string, p paging.Page) (page api.RevisionPage, err error) {
	before, err := p.Number()
	if err = cmp.Or(CheckSetName(set), err); err != nil {
		return page, err
	}
	rows, err := in.Catalog.Revisions(ctx, set, before, p.Ask())
	if err == nil && len(rows) == 0 && before == 0 {
		err = catalog.ErrNotFound
	}
	page.Revisions, page.Next = paging.Fill(p, rows, showRevision, func(r catalog.Revision) string { return strconv.Itoa(r.Number) })
	return page, ExplainSet(err, set, 0)
}

// Set returns a revision of a set; 0 stands for the current one.
func (in *Inspector) Set(ctx context.Context, name string, number int) (api.Set, error) {
	if err := CheckSetName(name); err != nil {
		return api.Set{}, err
	}
	revision, entries, err := in.Catalog.Set(ctx, name, number)
	set := api.Set{Name: name, Revision: revision.Number, Artifacts: make([]api.Entry, len(entries))}
	for i, e := range entries {
		set.Artifacts[i] = api.Entry{
			Name: e.Name, URL: fetch.Mask(e.URL), SHA256: e.Digest, Size: e.Size, Filename: e.Filename,
			Repo: fetch.Mask(e.Repo), Chart: e.Chart, Version: e.Version, Inputs: batch.ShowInputs(e.Inputs),
		}
	}
	return set, ExplainSet(err, name, number)
}
