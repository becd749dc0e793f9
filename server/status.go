package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/fetch"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/version"
)

func (s *Service) storageKind() string {
	scheme, _, _ := strings.Cut(s.config.storageURL(), ":")
	return strings.ToLower(scheme)
}

func (s *Service) getStatus(w http.ResponseWriter, r *http.Request) error {
	t, err := s.catalog.Totals(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, api.Status{
		Version: version.String(), Catalog: s.catalog.Kind(), Storage: s.storageKind(),
		Blobs: t.Blobs, Size: t.Size, Sources: t.Sources, Sets: t.Sets, RunningBatches: t.RunningBatches,
		FaultyBlobs: t.Faulty, DriftedURLs: t.Drifted, Repos: t.Repos, StaleIndexes: t.StaleIndexes,
	})
}

func (s *Service) listDrift(w http.ResponseWriter, r *http.Request) error {
	p, skip, err := numberedPageOf(r)
	if err != nil {
		return err
	}
	rows, err := s.catalog.Drifted(r.Context(), skip, p.limit+1)
	if err != nil {
		return err
	}
	var reply api.DriftPage
	reply.Drift, reply.Next = fill(p, rows, func(d catalog.Drift) api.Drift {
		return api.Drift{
			URL: fetch.Mask(d.URL), SHA256: d.Digest, State: api.DriftState(d.State), Actual: d.Actual,
			Detail: d.Detail, Since: d.Since, CheckedAt: d.CheckedAt,
		}
	}, func(catalog.Drift) string { return strconv.Itoa(skip + p.limit) })
	return writeJSON(w, http.StatusOK, reply)
}

func (s *Service) getSource(w http.ResponseWriter, r *http.Request) error {
	u, err := fetch.ParseURL(r.URL.Query().Get("url"))
	if err != nil {
		return invalid("url: " + err.Error())
	}
	p, skip, err := numberedPageOf(r)
	if err != nil {
		return err
	}
	source, err := s.catalog.Source(r.Context(), u.Source())
	if errors.Is(err, catalog.ErrNotFound) {
		return notFound(fmt.Sprintf("nothing has been fetched from %s", u))
	}
	if err != nil {
		return err
	}
	history, err := s.catalog.History(r.Context(), u.Source(), skip, p.limit+1)
	if err != nil {
		return err
	}
	reply := api.Source{URL: u.String(), SHA256: source.Digest, ETag: source.ETag, Filename: source.Filename, CheckedAt: source.CheckedAt}
	reply.History, reply.Next = fill(p, history, func(s catalog.Sighting) api.Sighting {
		return api.Sighting{SHA256: s.Digest, Size: s.Size, FirstSeen: s.FirstSeen, LastSeen: s.LastSeen}
	}, func(catalog.Sighting) string { return strconv.Itoa(skip + p.limit) })
	return writeJSON(w, http.StatusOK, reply)
}
