package server

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/helm"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/paging"
)

var errNoRepo = notFound("no repository has that alias or id; `larder repo list` shows them")

func (s *Service) repoParam(r *http.Request) (catalog.Repo, error) {
	name := param(r, "name")
	if !plainName.MatchString(name) {
		return catalog.Repo{}, errNoRepo
	}
	row, err := s.catalog.Repo(r.Context(), name)
	if errors.Is(err, catalog.ErrNotFound) {
		err = errNoRepo
	}
	return row, err
}

func (s *Service) listRepos(r *http.Request, p paging.Page) (api.RepoPage, error) {
	stale, err := queryFlag(r, "stale")
	if err != nil {
		return api.RepoPage{}, err
	}
	return s.inspect.Repos(r.Context(), s.baseURL(r), stale, p)
}

func (s *Service) addRepo(w http.ResponseWriter, r *http.Request) error {
	req, err := readJSON[api.RepoRequest](w, r)
	if err != nil {
		return err
	}
	ctx, alias := r.Context(), param(r, "name")
	if !plainName.MatchString(alias) || helm.IDPattern.MatchString(alias) {
		return invalid("an alias " + plainNameRule + ", and must not look like an id")
	}
	repo, err := helm.ParseRepo(req.URL)
	if err == nil && repo.HasUserInfo() {
		err = errors.New("a password in a URL is never stored, so a mirror could not use it; put it in --origins")
	}
	if err != nil {
		return malformed([]api.FieldError{{Pointer: "/url", Detail: err.Error()}})
	}

	if repo.IsRegistry() {
		err = s.catalog.RecordIndex(ctx, repo.ID, repo.URL, digest.Digest{})
	} else if f := s.mirror.ForBatch(cache.Policy{Spender: callerOf(r).spender(), AllowStale: true}).Ensure(ctx, helm.Ref{Repo: repo}, digest.Digest{}, nil).Failure; f != nil {
		err = upstream(f)
	}
	if err != nil {
		return err
	}
	owner, err := s.catalog.AddAlias(ctx, alias, repo.ID)
	if err != nil {
		return err
	}
	row, err := s.catalog.Repo(ctx, owner)
	if err != nil {
		return err
	}
	if owner != repo.ID {
		return problem(http.StatusConflict, api.CodeConflict, fmt.Sprintf("the alias %q is taken by %s; remove it first", alias, fetch.Mask(row.URL)))
	}
	row.Aliases = []string{alias}
	return writeJSON(w, http.StatusOK, inspect.ShowRepo(s.baseURL(r), row))
}

func (s *Service) removeRepo(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.repoParam(r); err != nil {
		return err
	}
	if err := s.catalog.RemoveRepo(r.Context(), param(r, "name")); err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
