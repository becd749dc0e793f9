package web

import (
	"bytes"
	"context"
	"html/template"
	"maps"
	"math"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// A frame is a page: its body, and what surrounds it.
type frame[Body any] struct {
	Title   string
	Section string // the entry of the menu that it belongs to
	Search  string // the text in the search box
	Next    string // the address of the list's next page
	Body    Body
}

// parse returns the template of a page, which is parsed on first use: most commands show none.
// Every link is relative, so that the page works under any prefix; root leads from the page to /.
func parse(name, root string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("frame.html").Funcs(formats).Funcs(links(root)).
			ParseFS(files, "templates/frame.html", "templates/tables.html", "templates/"+name+".html"))
	})
}

var (
	overviewPage      = parse("overview", "./")
	problemPage       = parse("problem", "../")
	problemPageAtRoot = parse("problem", "./")
)

// framed makes a view of a template and the function that gathers what it shows.
func framed[Body any](name string, gather func(context.Context, visit) (frame[Body], error)) view {
	t := parse(name, "../")
	if name == "overview" {
		t = overviewPage
	}
	return func(ctx context.Context, v visit, html *bytes.Buffer) error {
		f, err := gather(ctx, v)
		if err != nil {
			return err
		}
		return t().Execute(html, f)
	}
}

// next returns the address of this page at a cursor, or "" if there is no cursor.
func (v visit) next(cursor string) string {
	if cursor == "" {
		return ""
	}
	query := maps.Clone(v.query)
	query.Set("cursor", cursor)
	return "?" + query.Encode()
}

func links(root string) template.FuncMap {
	return template.FuncMap{
		"root": func() string { return root },
		"download": func(d digest.Digest, filename string) string {
			return strings.TrimSuffix(root+"v1/blobs/"+d.String()+"/"+url.PathEscape(filename), "/")
		},
	}
}

var formats = template.FuncMap{
	"size":     size,
	"count":    count,
	"short":    func(d digest.Digest) string { return d.String()[:12] },
	"ago":      ago,
	"iso":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"took":     func(from, to time.Time) string { return to.Sub(from).Round(time.Millisecond).String() },
	"hitRate":  func(u api.Usage) string { return percent(hitRate(u)) },
	"previous": func(n int) int { return n - 1 },
}

func size(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

func ago(t time.Time) string {
	if time.Since(t).Abs() < 2*time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

// hitRate is NaN if nothing was asked for.
func hitRate(u api.Usage) float64 { return float64(u.Hits) / float64(u.Hits+u.Fetches) }

// percent rounds down, so that 100% means every one.
func percent(share float64) string {
	if math.IsNaN(share) {
		return "–"
	}
	return strconv.Itoa(int(share*100+1e-9)) + "%"
}

// count returns "1 blob" or "2,000 blobs".
func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}
