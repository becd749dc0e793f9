package server

import (
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/paging"
)

func setParam(r *http.Request) (string, error) {
	name := param(r, "set")
	return name, inspect.CheckSetName(name)
}

// revisionParams reads a set's name and, from the query, a revision; 0 stands for the current one.
func revisionParams(r *http.Request) (set string, revision int, err error) {
	if set, err = setParam(r); err == nil {
		revision, err = queryNumber(r, "revision", math.MaxInt32)
	}
	return set, revision, err
}

func (s *Service) listSets(r *http.Request, p paging.Page) (api.SetPage, error) {
	return s.inspect.Sets(r.Context(), r.URL.Query().Get("prefix"), p)
}

func (s *Service) listRevisions(r *http.Request, p paging.Page) (api.RevisionPage, error) {
	return s.inspect.Revisions(r.Context(), param(r, "set"), p)
}

func (s *Service) getSet(w http.ResponseWriter, r *http.Request) error {
	set, number, err := revisionParams(r)
	if err != nil {
		return err
	}
	return s.writeSet(w, r, set, number)
}

func (s *Service) writeSet(w http.ResponseWriter, r *http.Request, set string, number int) error {
	reply, err := s.inspect.Set(r.Context(), set, number)
	if err != nil {
		return err
	}
	for i, e := range reply.Artifacts {
		reply.Artifacts[i].DownloadURL = s.downloadURL(r, e.SHA256, e.Filename)
	}
	return writeJSON(w, http.StatusOK, reply)
}

func (s *Service) getSetFile(w http.ResponseWriter, r *http.Request) error {
	set, err := setParam(r)
	if err != nil {
		return err
	}
	name := param(r, "name")
	missing := notFound(fmt.Sprintf("no set named %q has an artifact named %q", set, name))
	if !paging.Storable(name) {
		return missing
	}
	entry, err := s.catalog.Entry(r.Context(), set, name)
	if errors.Is(err, catalog.ErrNotFound) {
		return missing
	}
	if err != nil {
		return err
	}
	return s.sendBlob(w, r, entry.Digest, entry.Filename)
}

func (s *Service) deleteSet(w http.ResponseWriter, r *http.Request) error {
	set, err := setParam(r)
	if err != nil {
		return err
	}
	if err := s.catalog.DeleteSet(r.Context(), set); err != nil {
		return inspect.ExplainSet(err, set, 0)
	}
	s.log.InfoContext(r.Context(), "set deleted", "set", set, "by", callerOf(r).name)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
