package server

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/larder-cache/larder/api"
)

var (
	oneRange  = regexp.MustCompile(`^bytes=(\d{1,18}-\d{0,18}|-[1-9]\d{0,17})$`)
	entityTag = regexp.MustCompile(`(W/)?"[^"]*"|^\*$`)
)

// dropUnservedRange removes a Range that is to be answered with the whole. RFC 9110 demands that for HEAD, for an
// unknown unit and for an If-Range that fails, and allows it for any other. Several ranges are not
// served, since each would cost a request to the store.
func dropUnservedRange(r *http.Request, etag string) {
	ifRange := r.Header.Get("If-Range")
	if r.Method != http.MethodGet || !oneRange.MatchString(r.Header.Get("Range")) || ifRange != "" && ifRange != etag {
		r.Header.Del("Range")
	}
}

// lists reports whether a header's list of ETags, which may take several lines, is "*" or has one of etags.
func lists(r *http.Request, header string, etags ...string) bool {
	listed := entityTag.FindAllString(strings.Join(r.Header.Values(header), ","), -1)
	return slices.ContainsFunc(listed, func(tag string) bool { return tag == "*" || slices.Contains(etags, tag) })
}

// isUnchanged reports whether the client has the content already.
func isUnchanged(r *http.Request, etag string) bool {
	return lists(r, "If-None-Match", etag, "W/"+etag)
}

// checkIfMatch comes before any header is set that describes the content.
func checkIfMatch(r *http.Request, etag string) error {
	if r.Header.Get("If-Match") != "" && !lists(r, "If-Match", etag) {
		return problem(http.StatusPreconditionFailed, api.CodeConflict, "If-Match does not name the ETag, which is "+etag)
	}
	return nil
}

// sendContent answers a request that has been through dropUnservedRange and checkIfMatch. It counts the bytes sent.
func sendContent(w http.ResponseWriter, r *http.Request, etag string, content io.ReadSeeker) (int64, error) {
	// ServeContent would judge each list by its first line alone.
	unchanged := isUnchanged(r, etag)
	r.Header.Del("If-Match")
	r.Header.Del("If-None-Match")
	if unchanged {
		r.Header.Set("If-None-Match", etag)
	}
	w.Header().Set("ETag", etag)
	body := &copiedBody{ResponseWriter: w}
	http.ServeContent(body, r, "", time.Time{}, content)
	return body.sent, body.err
}

// copiedBody catches the error of copying a body, which [http.ServeContent] drops.
type copiedBody struct {
	http.ResponseWriter
	sent int64
	err  error
}

func (b *copiedBody) ReadFrom(r io.Reader) (int64, error) {
	b.sent, b.err = io.Copy(b.ResponseWriter, r)
	return b.sent, b.err
}
