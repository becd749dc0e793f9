package server

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"sync/atomic"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/bundle"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/inspect"
)

func (s *Service) rollBack(w http.ResponseWriter, r *http.Request) error {
	set, number, err := revisionParams(r)
	if err != nil {
		return err
	}
	by := callerOf(r)
	if err := by.mayMove(set); err != nil {
		return err
	}
	moved, err := s.catalog.RollBack(r.Context(), set, number, by.name)
	if errors.Is(err, catalog.ErrNoEarlierRevision) {
		return problem(http.StatusConflict, api.CodeConflict, "the set has no earlier kept revision to go back to")
	}
	if err != nil {
		return inspect.ExplainSet(err, set, number)
	}
	s.log.InfoContext(r.Context(), "set rolled back", "set", set, "revision", moved.Revision, "by", by.name)
	return s.writeSet(w, r, set, moved.Revision)
}

func (s *Service) exportSet(w http.ResponseWriter, r *http.Request) error {
	set, number, err := revisionParams(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-tar")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fetch.CleanFilename(set + ".tar")}))
	return inspect.ExplainSet(bundle.Export(r.Context(), s.catalog, s.cache, set, number, counting{w, &s.metrics.ServedBytes}), set, number)
}

// counting adds what is written to a total.
type counting struct {
	to    io.Writer
	total *atomic.Int64
}

func (c counting) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.total.Add(int64(n))
	return n, err
}

func (s *Service) importSet(w http.ResponseWriter, r *http.Request) error {
	export, err := bundle.NewReader(r.Body)
	if err != nil {
		return err
	}
	set, by := cmp.Or(r.URL.Query().Get("set"), export.Set()), callerOf(r)
	if err := batch.CheckSetName(set); err != nil {
		return invalid("set: " + err.Error())
	}
	if err := by.mayMove(set); err != nil {
		return err
	}
	entries, err := export.Store(r.Context(), s.cache)
	if err != nil {
		return err
	}
	moved, err := s.catalog.Move(r.Context(), catalog.Move{Set: set, Entries: entries, By: by.name})
	if errors.Is(err, catalog.ErrBlobGone) {
		return problem(http.StatusConflict, api.CodeConflict, "a blob was collected before the import ended: --grace is too short for it")
	}
	if err != nil {
		return err
	}
	s.log.InfoContext(r.Context(), "set imported", "set", set, "revision", moved.Revision, "by", by.name)
	return s.writeSet(w, r, set, moved.Revision)
}
