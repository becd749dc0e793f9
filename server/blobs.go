package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

func digestParam(r *http.Request) (digest.Digest, error) {
	d, err := digest.Parse(param(r, "sha256"))
	if err != nil {
		return d, invalid(err.Error())
	}
	return d, nil
}

func (s *Service) putBlob(w http.ResponseWriter, r *http.Request) error {
	d, err := digestParam(r)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	b := catalog.Blob{Digest: d, Size: r.ContentLength, Filename: fetch.CleanFilename(query.Get("filename")), Uploaded: query.Get("collectable") != "true"}
	b, err = s.cache.Receive(r.Context(), b, r.Body)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, api.Blob{SHA256: b.Digest, Size: b.Size})
}

func (s *Service) getBlob(w http.ResponseWriter, r *http.Request) error {
	d, err := digestParam(r)
	if err != nil {
		return err
	}
	return s.sendBlob(w, r, d, param(r, "filename"))
}

// sendBlob answers GET or HEAD with a blob, as an attachment.
func (s *Service) sendBlob(w http.ResponseWriter, r *http.Request, d digest.Digest, filename string) error {
	etag := `"` + d.String() + `"`
	dropUnservedRange(r, etag)
	content, err := s.openBlob(r, d, etag)
	if errors.Is(err, cache.ErrNotHeld) {
		if err = s.awaitRepair(r, d); err == nil {
			content, err = s.openBlob(r, d, etag)
		}
	}
	if errors.Is(err, cache.ErrNotHeld) {
		return problem(http.StatusNotFound, api.CodeNotCached, fmt.Sprintf("%s is not held", d))
	}
	if err != nil {
		return err
	}
	defer content.Close()

	if err := checkIfMatch(r, etag); err != nil {
		return err
	}
	h := w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(fetch.CleanFilename(filename), d.String())}))
	h.Set("Cache-Control", "no-cache, no-transform")
	sent, err := sendContent(w, r, etag, content)
	s.metrics.ServedBytes.Add(sent)
	if errors.Is(err, cache.ErrNotHeld) {
		s.cache.Heal(context.WithoutCancel(r.Context()), d) // for the client's next try
	}
	return err
}

// repairPatience is how long a download waits for its blob to be repaired. A Fleet server waits 60 s.
const repairPatience = 30 * time.Second

// awaitRepair has a blob repaired if it is lost or damaged. A nil error means that it is worth opening again.
func (s *Service) awaitRepair(r *http.Request, d digest.Digest) error {
	repair := s.cache.Heal(r.Context(), d)
	if repair == nil {
		return nil // There is nothing to repair, or another request just has.
	}
	ctx, cancel := context.WithTimeout(r.Context(), repairPatience)
	defer cancel()
	if _, err := repair.Wait(ctx); err != nil {
		return problem(http.StatusServiceUnavailable, api.CodeUnavailable, fmt.Sprintf("%s is lost or damaged in storage, and is being fetched again", d))
	}
	return nil
}

// openBlob does no more than the request needs: a reply with no body reads nothing.
func (s *Service) openBlob(r *http.Request, d digest.Digest, etag string) (io.ReadSeekCloser, error) {
	switch {
	case r.Method == http.MethodHead || isUnchanged(r, etag):
		b, err := s.cache.Stat(r.Context(), d)
		return sizeOnly{io.NewSectionReader(strings.NewReader(""), 0, b.Size)}, err
	case r.Header.Get("Range") != "":
		return s.cache.OpenVerified(r.Context(), d)
	default:
		return s.cache.Open(r.Context(), d)
	}
}

// sizeOnly stands in for a blob of which only the length is wanted.
type sizeOnly struct{ *io.SectionReader }

func (sizeOnly) Close() error { return nil }
