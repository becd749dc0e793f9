package inspect

import (
	"context"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/paging"
)

// Repos lists chart repositories, whose mirrors are under base.
func (in *Inspector) Repos(ctx context.Context, base string, onlyStale bool, p paging.Page) (page api.RepoPage, err error) {
	rows, err := in.Catalog.Repos(ctx, onlyStale, p.After, p.Ask())
	page.Repos, page.Next = paging.Fill(p, rows, func(r catalog.Repo) api.Repo { return ShowRepo(base, r) }, func(r catalog.Repo) string { return r.ID })
	return page, err
}

// MirrorURL returns the address to give `helm repo add` for an alias or an id.
func MirrorURL(base, name string) string { return base + "/helm/" + name }

// ShowRepo describes a repository whose mirror is under base.
func ShowRepo(base string, r catalog.Repo) api.Repo {
	name := r.ID
	if len(r.Aliases) > 0 {
		name = r.Aliases[0]
	}
	return api.Repo{
		ID: r.ID, URL: fetch.Mask(r.URL), Aliases: append([]string{}, r.Aliases...), MirrorURL: MirrorURL(base, name),
		SHA256: r.Index, FreshAt: r.FreshAt, Error: r.Error,
	}
}
