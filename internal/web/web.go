// Package web is the read-only web page: it lays out the answers of package inspect as HTML.
// Whether a visitor may see them is the server's business.
package web

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/paging"
)

//go:embed static templates
var files embed.FS

// policy lets a page load the files in static, and nothing else.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A visit is one request for a page.
type visit struct {
	*inspect.Inspector
	query url.Values
	page  paging.Page
	base  string // the service's URL
}

// A view answers a visit by writing HTML.
type view func(context.Context, visit, *bytes.Buffer) error

// views are the pages under /ui, and under "" the overview, which is at /.
var views = map[string]view{
	"":          framed("overview", overview),
	"downloads": downloads,
	"sets":      framed("sets", sets),
	"set":       framed("set", set),
	"changes":   framed("changes", changes),
	"blobs":     framed("blobs", blobs),
	"blob":      framed("why", blob),
	"sources":   framed("sources", sources),
	"source":    framed("why", source),
	"drift":     framed("drift", drift),
	"repos":     framed("repos", repos),
	"batches":   framed("batches", batches),
	"batch":     framed("batch", batch),
	"search":    framed("search", search),
}

// Serve answers with a page or a static file, by name. After an error it has written nothing.
func Serve(w http.ResponseWriter, r *http.Request, name string, in *inspect.Inspector, base string) error {
	if info, err := fs.Stat(files, "static/"+name); err == nil && !info.IsDir() {
		setHeaders(w)
		http.ServeFileFS(w, r, files, "static/"+name)
		return nil
	}
	show, ok := views[name]
	if !ok {
		return &api.Failure{Code: api.CodeNotFound, Message: "there is no such page"}
	}
	page, err := paging.Of(r.URL.Query())
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := show(r.Context(), visit{in, r.URL.Query(), page, base}, &html); err != nil {
		return err
	}
	return send(w, http.StatusOK, &html)
}

// ServeProblem answers with a page that says why the one of that name cannot be shown.
func ServeProblem(w http.ResponseWriter, name string, p api.Problem) {
	t := problemPage
	if name == "" {
		t = problemPageAtRoot
	}
	var html bytes.Buffer
	err := t().Execute(&html, frame[api.Problem]{Title: p.Title, Body: p})
	_ = cmp.Or(err, send(w, p.Status, &html)) // There is no other way left to say so.
}

func setHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
}

func send(w http.ResponseWriter, status int, html *bytes.Buffer) error {
	setHeaders(w)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(html.Len()))
	w.WriteHeader(status)
	_, err := html.WriteTo(w)
	return err
}
