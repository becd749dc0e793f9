package fetch

import (
	"net/http"
	"strings"
	"time"
)

const maxETagLength = 512

// Validators let an origin say that a file has not changed without sending it again.
type Validators struct{ ETag, LastModified string }

// trustedValidators returns those of a response that change whenever its bytes do.
func trustedValidators(h http.Header, redirected bool) Validators {
	var v Validators
	if etag := h.Get("ETag"); isStrongETag(etag) {
		v.ETag = etag
	}
	// A date says nothing once a redirect picks the file: "latest" may come to name an older one.
	if redirected {
		return v
	}
	modified, err := http.ParseTime(h.Get("Last-Modified"))
	if err != nil {
		return v
	}
	// A file could change again within the second it was sent in, and keep its date.
	// Reproducible builds date every file to the epoch.
	if sent, err := http.ParseTime(h.Get("Date")); err == nil && sent.Sub(modified) >= time.Second && modified.Unix() > 1 {
		v.LastModified = modified.UTC().Format(http.TimeFormat)
	}
	return v
}

// isStrongETag does not insist on the quotes, which many servers leave out.
func isStrongETag(etag string) bool {
	return strings.Trim(etag, `"*`) != "" && len(etag) <= maxETagLength &&
		!strings.HasPrefix(strings.ToUpper(etag), "W/") &&
		!strings.ContainsFunc(etag, func(r rune) bool { return r < ' ' || r > '~' })
}

// weakETag returns a response's ETag if that is weak and fit to send back, or else "".
func weakETag(h http.Header) string {
	if opaque, weak := strings.CutPrefix(h.Get("ETag"), "W/"); weak && isStrongETag(opaque) {
		return "W/" + opaque
	}
	return ""
}

// conditions returns the headers that ask for a file only if it has changed.
func (v Validators) conditions() http.Header {
	h := http.Header{}
	if v.ETag != "" {
		h.Set("If-None-Match", v.ETag)
	}
	if v.LastModified != "" {
		h.Set("If-Modified-Since", v.LastModified)
	}
	return h
}

// contradictedBy reports whether a 304 or a 206 describes another file than v does. An origin
// that compares only dates answers 304 for a file rolled back to an older version.
func (v Validators) contradictedBy(h http.Header) bool {
	if etag := h.Get("ETag"); v.ETag != "" && etag != "" {
		return strings.TrimPrefix(etag, "W/") != strings.TrimPrefix(v.ETag, "W/")
	}
	ours, errOurs := http.ParseTime(v.LastModified)
	theirs, errTheirs := http.ParseTime(h.Get("Last-Modified"))
	return errOurs == nil && errTheirs == nil && !ours.Equal(theirs)
}
