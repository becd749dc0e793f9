package server

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/fetch"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/catalog"
)

func setParam(r *http.Request) (string, error) {
	name := param(r, "set")
	if err := batch.CheckSetName(name); err != nil {
		return "", invalid("set: " + err.Error())
	}
	return name, nil
}

// revisionParams reads a set's name and, from the query, a revision; 0 stands for the current one.
func revisionParams(r *http.Request) (set string, revision int, err error) {
	if set, err = setParam(r); err == nil {
		revision, err = queryNumber(r, "revision", math.MaxInt32)
	}
	return set, revision, err
}

// explainSet turns the catalog's "not found" into a problem that says what was not.
func explainSet(err error, set string, revision int) error {
	switch {
	case !errors.Is(err, catalog.ErrNotFound):
		return err
	case revision > 0:
		return notFound(fmt.Sprintf("no set named %q has a kept revision %d", set, revision))
	default:
		return notFound(fmt.Sprintf("there is no set named %q", set))
	}
}

func showRevision(r catalog.Revision) api.Revision {
	return api.Revision{Name: r.Set, Revision: r.Number, ArtifactCount: r.Artifacts, Size: r.Size, CreatedAt: r.CreatedAt, CreatedBy: r.CreatedBy}
}

func (s *Service) listSets(w http.ResponseWriter, r *http.Request) error {
	p, err := pageOf(r)
	if err != nil {
		return err
	}
	prefix := r.URL.Query().Get("prefix")
	if !storable(prefix) {
		return invalid("prefix must be printable UTF-8")
	}
	rows, err := s.catalog.Sets(r.Context(), prefix, p.after, p.limit+1)
	if err != nil {
		return err
	}
	var reply api.SetPage
	reply.Sets, reply.Next = fill(p, rows, showRevision, func(r catalog.Revision) string { return r.Set })
	return writeJSON(w, http.StatusOK, reply)
}

func (s *Service) listRevisions(w http.ResponseWriter, r *http.Request) error {
	set, err := setParam(r)
	if err != nil {
		return err
	}
	p, before, err := numberedPageOf(r)
	if err != nil {
		return err
	}
	rows, err := s.catalog.Revisions(r.Context(), set, before, p.limit+1)
	if err == nil && len(rows) == 0 && before == 0 {
		err = catalog.ErrNotFound
	}
	if err != nil {
		return explainSet(err, set, 0)
	}
	var reply api.RevisionPage
	reply.Revisions, reply.Next = fill(p, rows, showRevision, func(r catalog.Revision) string { return strconv.Itoa(r.Number) })
	return writeJSON(w, http.StatusOK, reply)
}

func (s *Service) getSet(w http.ResponseWriter, r *http.Request) error {
	set, number, err := revisionParams(r)
	if err != nil {
		return err
	}
	return s.writeSet(w, r, set, number)
}

func (s *Service) writeSet(w http.ResponseWriter, r *http.Request, set string, number int) error {
	revision, entries, err := s.catalog.Set(r.Context(), set, number)
	if err != nil {
		return explainSet(err, set, number)
	}
	reply := api.Set{Name: set, Revision: revision.Number, Artifacts: make([]api.Entry, len(entries))}
	for i, e := range entries {
		reply.Artifacts[i] = api.Entry{
			Name: e.Name, URL: fetch.Mask(e.URL), SHA256: e.Digest, Size: e.Size,
			Repo: fetch.Mask(e.Repo), Chart: e.Chart, Version: e.Version, Inputs: batch.ShowInputs(e.Inputs),
			Filename: e.Filename, DownloadURL: s.downloadURL(r, e.Digest, e.Filename),
		}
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
	if !storable(name) {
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
		return explainSet(err, set, 0)
	}
	s.log.InfoContext(r.Context(), "set deleted", "set", set, "by", callerOf(r).name)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
