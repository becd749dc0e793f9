package server

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/helm"
)

// registryParams reads the chart that a query names in a registry.
func registryParams(r *http.Request) (helm.Ref, error) {
	query := r.URL.Query()
	repo, err := helm.ParseRepo(query.Get("repo"))
	if err == nil && !repo.IsRegistry() {
		err = errors.New("repo must be an oci:// URL; any other repository lists its versions in its index")
	}
	if err = cmp.Or(err, helm.CheckChart(query.Get("chart"))); err != nil {
		return helm.Ref{}, invalid(err.Error())
	}
	return helm.Ref{Repo: repo, Chart: query.Get("chart"), Version: query.Get("version")}, nil
}

func (s *Service) getRegistryTags(w http.ResponseWriter, r *http.Request) error {
	ref, err := registryParams(r)
	if err != nil {
		return err
	}
	tags, err := s.helmSession(r).Tags(r.Context(), ref)
	if err != nil {
		return upstream(err)
	}
	return writeJSON(w, http.StatusOK, api.Tags{Tags: append([]string{}, tags...)})
}

func (s *Service) getRegistryChart(w http.ResponseWriter, r *http.Request) error {
	ref, err := registryParams(r)
	if err != nil {
		return err
	}
	if err := helm.CheckVersion(ref.Version); err != nil {
		return invalid("version " + err.Error())
	}
	archive, err := s.helmSession(r).Archive(r.Context(), ref)
	if err != nil {
		return upstream(err)
	}
	return writeJSON(w, http.StatusOK, archive)
}
