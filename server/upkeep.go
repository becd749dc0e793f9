package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/paging"
)

func (s *Service) collect(ctx context.Context, r cache.Retention, dryRun bool) (api.Collection, error) {
	report, err := s.cache.Collect(ctx, r, dryRun)
	if !dryRun {
		err = cmp.Or(err, s.catalog.ExpireBatches(ctx, batchLifetime), s.catalog.ExpireRepos(ctx, s.config.Retain),
			s.catalog.ExpireUsage(ctx, inspect.Month))
	}
	return report, err
}

func (s *Service) postCollect(w http.ResponseWriter, r *http.Request) error {
	req, err := readJSON[api.CollectRequest](w, r)
	if err != nil {
		return err
	}
	retention := cache.Retention{Unused: s.config.Retain, MaxSize: s.config.MaxSize}
	if req.OlderThan != "" {
		if retention.Unused, err = time.ParseDuration(req.OlderThan); err != nil || retention.Unused < 0 {
			return malformed([]api.FieldError{{Pointer: "/older_than", Detail: "must be a duration such as 72h"}})
		}
	}
	report, err := s.collect(r.Context(), retention, req.DryRun)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, report)
}

func (s *Service) postCheck(w http.ResponseWriter, r *http.Request) error {
	req, err := readJSON[api.CheckRequest](w, r)
	if err != nil {
		return err
	}
	var after digest.Digest
	if req.Cursor != "" {
		if after, err = digest.Parse(req.Cursor); err != nil {
			return paging.ErrCursor
		}
	}
	report, err := s.cache.Check(r.Context(), after, req.Repair, req.Adopt)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, report)
}

func (s *Service) deleteBlob(w http.ResponseWriter, r *http.Request) error {
	d, err := digestParam(r)
	if err != nil {
		return err
	}
	b, err := s.cache.Remove(r.Context(), d)
	if err != nil {
		return err
	}
	s.log.InfoContext(r.Context(), "blob removed", "sha256", d, "by", callerOf(r).name)
	return writeJSON(w, http.StatusOK, b)
}
