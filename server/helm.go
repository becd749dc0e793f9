package server

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/helm"
	"github.com/larder-cache/larder/internal/inspect"
)

func (s *Service) helmSession(r *http.Request) *helm.Session {
	return s.mirror.ForHelm(cache.Policy{Spender: callerOf(r).spender()})
}

// upstream gives a failure of a mirror's origin the status that says so.
func upstream(err error) error {
	if f, ok := errors.AsType[*api.Failure](err); ok && f.Code != api.CodeNotFound && f.Code != api.CodeStorageError {
		return problem(http.StatusBadGateway, f.Code, f.Message)
	}
	return err
}

func (s *Service) getIndex(w http.ResponseWriter, r *http.Request) error {
	row, err := s.repoParam(r)
	if err != nil {
		return err
	}
	document, err := s.helmSession(r).Document(r.Context(), helm.RepoOf(row))
	if err != nil {
		return upstream(err)
	}
	return sendIndex(w, r, document)
}

func (s *Service) getSetIndex(w http.ResponseWriter, r *http.Request) error {
	entries, err := s.setEntries(r)
	if err != nil {
		return err
	}
	document, err := s.mirror.SetDocument(r.Context(), entries)
	if err != nil {
		return err
	}
	return sendIndex(w, r, document)
}

func (s *Service) setEntries(r *http.Request) ([]catalog.Entry, error) {
	set, err := setParam(r)
	if err != nil {
		return nil, err
	}
	_, entries, err := s.catalog.Set(r.Context(), set, 0)
	return entries, inspect.ExplainSet(err, set, 0)
}

var acceptsGzip = regexp.MustCompile(`(?i)(^|,)\s*gzip\s*(;\s*q=(1|0\.\d*[1-9])[\d.]*\s*)?(,|$)`)

// sendIndex compresses only on request: helm asks for no encoding, and cannot read one.
func sendIndex(w http.ResponseWriter, r *http.Request, document *helm.Document) error {
	h, body, etag := w.Header(), document.JSON, `"`+document.Digest.String()+`"`
	h.Set("Vary", "Accept-Encoding")
	gzipped := acceptsGzip.MatchString(strings.Join(r.Header.Values("Accept-Encoding"), ","))
	if gzipped {
		etag = `"` + document.Digest.String() + `-gzip"`
	}
	if err := checkIfMatch(r, etag); err != nil {
		return err
	}
	dropUnservedRange(r, etag)
	if gzipped {
		body = document.Gzipped()
		h.Set("Content-Encoding", "gzip")
		h.Set("Content-Length", strconv.Itoa(len(body)))
		r.Header.Del("Range")
	}
	h.Set("Content-Type", "application/json")
	h.Set("Cache-Control", "no-cache")
	_, err := sendContent(w, r, etag, bytes.NewReader(body))
	return err
}

// chartParams reads the end of a chart's path.
func chartParams(r *http.Request) (ref helm.Ref, d digest.Digest, err error) {
	ref.Chart = param(r, "chart")
	if ref.Version, d, err = helm.ParseVersionSegment(param(r, "version")); err != nil || helm.CheckChart(ref.Chart) != nil {
		return ref, d, notFound("that is not the path of a chart; take it from index.yaml")
	}
	return ref, d, nil
}

func wantsProvenance(r *http.Request) bool { return strings.HasSuffix(param(r, "filename"), ".prov") }

func (s *Service) getChart(w http.ResponseWriter, r *http.Request) error {
	ref, pin, err := chartParams(r)
	if err != nil {
		return err
	}
	row, err := s.repoParam(r)
	if err != nil {
		return err
	}
	if ref.Repo = helm.RepoOf(row); wantsProvenance(r) {
		return s.sendProvenance(w, r, ref)
	}
	outcome := s.helmSession(r).Ensure(r.Context(), ref, pin, nil)
	if outcome.Failure != nil {
		return upstream(outcome.Failure)
	}
	return s.sendBlob(w, r, outcome.Blob.Digest, param(r, "filename"))
}

func (s *Service) sendProvenance(w http.ResponseWriter, r *http.Request, ref helm.Ref) error {
	d, err := s.helmSession(r).Provenance(r.Context(), ref)
	if err != nil {
		return upstream(err)
	}
	return s.sendBlob(w, r, d, param(r, "filename"))
}

func (s *Service) getSetChart(w http.ResponseWriter, r *http.Request) error {
	ref, d, err := chartParams(r)
	if err != nil {
		return err
	}
	if !d.IsZero() && !wantsProvenance(r) {
		return s.sendBlob(w, r, d, param(r, "filename")) // The set may have moved since helm read its index.
	}
	entries, err := s.setEntries(r)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(entries, func(e catalog.Entry) bool {
		return e.Chart == ref.Chart && strings.TrimLeft(e.Version, "v") == strings.TrimLeft(ref.Version, "v") && (d.IsZero() || e.Digest == d)
	})
	if i < 0 {
		return notFound(fmt.Sprintf("the set has no version %s of %q", ref.Version, ref.Chart))
	}
	if !wantsProvenance(r) {
		return s.sendBlob(w, r, entries[i].Digest, param(r, "filename"))
	}
	if ref.Repo, err = helm.ParseRepo(entries[i].Repo); err != nil {
		return notFound("the chart's repository is not known, so neither is its provenance file")
	}
	return s.sendProvenance(w, r, ref)
}
