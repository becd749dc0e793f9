package server

import (
	"net/http"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/paging"
	"github.com/larder-cache/larder/internal/web"
)

// listing makes a handler of a function that gives one page of a list.
func listing[Reply any](list func(*http.Request, paging.Page) (Reply, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		p, err := paging.Of(r.URL.Query())
		if err != nil {
			return err
		}
		reply, err := list(r, p)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, reply)
	}
}

func (s *Service) getStatus(w http.ResponseWriter, r *http.Request) error {
	status, err := s.inspect.Status(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, status)
}

func (s *Service) listDrift(r *http.Request, p paging.Page) (api.DriftPage, error) {
	return s.inspect.Drift(r.Context(), p)
}

func (s *Service) getSource(r *http.Request, p paging.Page) (api.Source, error) {
	return s.inspect.Source(r.Context(), r.URL.Query().Get("url"), p)
}

func (s *Service) listBlobs(r *http.Request, p paging.Page) (api.BlobPage, error) {
	faulty, err := queryFlag(r, "faulty")
	if err != nil {
		return api.BlobPage{}, err
	}
	return s.inspect.Blobs(r.Context(), r.URL.Query().Get("order"), faulty, p)
}

func (s *Service) listBatches(r *http.Request, p paging.Page) (api.BatchPage, error) {
	failed, err := queryFlag(r, "failed")
	if err != nil {
		return api.BatchPage{}, err
	}
	return s.inspect.Batches(r.Context(), failed, p)
}

func (s *Service) getWhy(r *http.Request, p paging.Page) (api.Why, error) {
	switch query := r.URL.Query(); {
	case query.Has("sha256") == query.Has("url"):
		return api.Why{}, invalid("give either sha256 or url")
	case query.Has("url"):
		return s.inspect.WhyURL(r.Context(), query.Get("url"), p)
	default:
		return s.inspect.WhyBlob(r.Context(), query.Get("sha256"), p)
	}
}

func (s *Service) getPage(w http.ResponseWriter, r *http.Request) error {
	return web.Serve(w, r, param(r, "page"), s.inspect, s.baseURL(r))
}
