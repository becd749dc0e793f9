package fetch

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// transfer is the body of one 200, as far as it has come, and what its headers said of it.
type transfer struct {
	file       *File
	total      int64 // -1 if unknown
	resource   string
	filename   string
	encoding   string
	saysHTML   bool
	validators Validators
	weakETag   string
	unframed   bool // only the closing of the connection marks its end
	ranges     bool // the origin says that it serves them
	spliced    bool // it has bytes of more than one reply
	split      split
}

func newTransfer(file *File, resp *http.Response, asked, final URL) *transfer {
	return &transfer{
		file:       file,
		total:      resp.ContentLength,
		resource:   resourceOf(final),
		filename:   filename(resp.Header, final),
		encoding:   contentEncoding(resp.Header),
		saysHTML:   strings.Contains(strings.ToLower(resp.Header.Get("Content-Type")), "html"),
		validators: trustedValidators(resp.Header, final != asked),
		weakETag:   weakETag(resp.Header),
		unframed:   resp.ContentLength < 0 && len(resp.TransferEncoding) == 0,
		ranges:     strings.EqualFold(resp.Header.Get("Accept-Ranges"), "bytes"),
		split:      split{news: make(chan struct{}, 1)},
	}
}

// resourceOf leaves out the query, where a signature changes from one redirect to the next.
func resourceOf(u URL) string {
	resource, _, _ := strings.Cut(u.Source(), "?")
	return resource
}

// resumable reports whether a splice of two different files would be noticed: by the origin, or by the hash.
func (t *transfer) resumable(pinned bool) bool {
	return t != nil && t.file.Size > 0 && (pinned || t.ifRange() != "")
}

// ifRange returns the validator that a range may depend on, if there is one. A weak ETag
// warns that the bytes may vary, so it rules out the date too (RFC 9110, 13.1.5).
func (t *transfer) ifRange() string {
	if t.weakETag != "" {
		return ""
	}
	return cmp.Or(t.validators.ETag, t.validators.LastModified)
}

// divisible reports whether t may be fetched in parts. A date, which will do for a resume, is not
// enough here: a resume saves a download that has failed, while parts would risk one that is sound.
func (t *transfer) divisible(pinned bool) bool {
	return t.ranges && t.encoding == "" && (pinned || t.validators.ETag != "")
}

// gapEnd returns where the bytes that t lacks next end: at its first part, or else with the file.
func (t *transfer) gapEnd() int64 {
	if len(t.split.parts) > 0 {
		return t.split.parts[0].start
	}
	return t.total
}

// rest returns the headers that ask for what t lacks next. It first drops the parts that have
// brought nothing, since the answer might end where one of them starts.
func (t *transfer) rest() http.Header {
	for len(t.split.parts) > 0 && !t.split.parts[0].begun() {
		t.split.dropFirst()
	}
	if len(t.split.parts) > 0 {
		return t.ask(span{t.file.Size, t.gapEnd()})
	}
	return t.askRange(fmt.Sprintf("bytes=%d-", t.file.Size))
}

// ask returns the headers that ask for s.
func (t *transfer) ask(s span) http.Header {
	return t.askRange(fmt.Sprintf("bytes=%d-%d", s.start, s.end-1))
}

func (t *transfer) askRange(value string) http.Header {
	h := http.Header{"Range": {value}}
	if validator := t.ifRange(); validator != "" {
		h.Set("If-Range", validator)
	}
	return h
}

// continuedBy reports whether a 206 carries on just where t stops, and gives the length of the whole.
func (t *transfer) continuedBy(resp *http.Response, final URL, pinned bool) (total int64, fits bool) {
	r, ok := t.rangeIn(resp, final, pinned)
	return r.total, ok && r.first == t.file.Size
}

// hasPart reports whether a 206 holds exactly s.
func (t *transfer) hasPart(s span, resp *http.Response, final URL, pinned bool) bool {
	r, ok := t.rangeIn(resp, final, pinned)
	return ok && r.first == s.start && resp.ContentLength == s.size()
}

// rangeIn returns the range that a 206 holds, and whether that is a range of t's file.
// It compares the validators itself, because some origins honour Range and ignore If-Range.
func (t *transfer) rangeIn(resp *http.Response, final URL, pinned bool) (contentRange, bool) {
	r, ok := parseContentRange(resp.Header.Get("Content-Range"))
	return r, ok &&
		(t.total < 0 || r.total == t.total) &&
		(resp.ContentLength < 0 || resp.ContentLength == r.last-r.first+1) &&
		contentEncoding(resp.Header) == t.encoding &&
		!t.validators.contradictedBy(resp.Header) &&
		(pinned || t.vouchedBy(resp.Header, final))
}

// vouchedBy reports whether a 206 may be joined to t with no hash to check the result. It must
// repeat t's strong ETag, and come from the same address, since an ETag means nothing at another.
func (t *transfer) vouchedBy(h http.Header, final URL) bool {
	return resourceOf(final) == t.resource && (t.validators.ETag == "" || h.Get("ETag") == t.validators.ETag)
}

// contentRange is a part of a file, with 0 <= first <= last < total.
type contentRange struct{ first, last, total int64 }

var contentRangeSyntax = regexp.MustCompile(`^(?i:bytes)[ =]([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})$`)

// parseContentRange refuses an unknown total, which could not show that the file is complete.
func parseContentRange(value string) (contentRange, bool) {
	m := contentRangeSyntax.FindStringSubmatch(value)
	if m == nil {
		return contentRange{}, false
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // Eighteen digits always fit.
		return n
	}
	r := contentRange{first: number(m[1]), last: number(m[2]), total: number(m[3])}
	return r, r.first <= r.last && r.last < r.total
}
