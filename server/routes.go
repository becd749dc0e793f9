package server

import (
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"github.com/larder-cache/larder/api"
)

// A route is a handler, and the least role that may call it.
type route struct {
	method  string
	pattern string
	least   role
	handle  handler
}

// A handler writes a reply, or returns an error for asProblem having written nothing.
type handler func(w http.ResponseWriter, r *http.Request) error

// download is the method of a route that sends a blob or an index.
const download = "GET|HEAD"

// pagePattern is the route of all that the web page links to.
const pagePattern = "/ui/{page}"

// methods are all that any route takes.
var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete}

func (s *Service) routes() []route {
	return []route{
		{http.MethodPost, "/v1/ensure", roleFetch, s.ensure},
		{http.MethodPost, "/v1/plan", roleRead, s.plan},
		{http.MethodGet, "/v1/batches", roleRead, listing(s.listBatches)},
		{http.MethodGet, "/v1/batches/{id}", roleRead, s.getBatch},

		{http.MethodGet, "/v1/blobs", roleRead, listing(s.listBlobs)},
		{download, "/v1/blobs/{sha256}", roleRead, s.getBlob},
		{download, "/v1/blobs/{sha256}/{filename}", roleRead, s.getBlob},
		{http.MethodPut, "/v1/blobs/{sha256}", roleWrite, s.putBlob},
		{http.MethodDelete, "/v1/blobs/{sha256}", roleAdmin, s.deleteBlob},
		{download, "/d/{signature}/{sha256}/{filename}", roleAnyone, s.getLink},

		{http.MethodGet, "/v1/sets", roleRead, listing(s.listSets)},
		{http.MethodGet, "/v1/sets/{set}", roleRead, s.getSet},
		{http.MethodDelete, "/v1/sets/{set}", roleAdmin, s.deleteSet},
		{http.MethodGet, "/v1/sets/{set}/revisions", roleRead, listing(s.listRevisions)},
		{http.MethodPost, "/v1/sets/{set}/rollback", roleWrite, s.rollBack},
		{http.MethodGet, "/v1/sets/{set}/export", roleRead, s.exportSet},
		{http.MethodPost, "/v1/import", roleWrite, s.importSet},
		{download, "/v1/sets/{set}/files/{name}", roleRead, s.getSetFile},

		{http.MethodGet, "/v1/repos", roleRead, listing(s.listRepos)},
		{http.MethodPost, "/v1/repos/{name}", roleAdmin, s.addRepo},
		{http.MethodDelete, "/v1/repos/{name}", roleAdmin, s.removeRepo},
		{http.MethodGet, "/v1/registry/tags", roleFetch, s.getRegistryTags},
		{http.MethodGet, "/v1/registry/chart", roleFetch, s.getRegistryChart},
		{download, "/helm/{name}/index.yaml", roleRead, s.getIndex},
		{download, "/helm/{name}/charts/{chart}/{version}/{filename}", roleRead, s.getChart},
		{download, "/v1/sets/{set}/helm/index.yaml", roleRead, s.getSetIndex},
		{download, "/v1/sets/{set}/helm/charts/{chart}/{version}/{filename}", roleRead, s.getSetChart},

		{http.MethodGet, "/v1/tokens", roleAdmin, listing(s.listTokens)},
		{http.MethodPost, "/v1/tokens", roleAdmin, s.createToken},
		{http.MethodDelete, "/v1/tokens/{name}", roleAdmin, s.revokeToken},

		{http.MethodPost, "/v1/gc", roleAdmin, s.postCollect},
		{http.MethodPost, "/v1/check", roleAdmin, s.postCheck},

		{http.MethodGet, "/v1/drift", roleRead, listing(s.listDrift)},
		{http.MethodGet, "/v1/status", roleRead, s.getStatus},
		{http.MethodGet, "/v1/sources", roleRead, listing(s.getSource)},
		{http.MethodGet, "/v1/why", roleRead, listing(s.getWhy)},

		{http.MethodGet, "/", roleRead, s.getPage},
		{http.MethodGet, pagePattern, roleRead, s.getPage},
		{http.MethodGet, "/healthz", roleAnyone, getHealth},
		{http.MethodGet, "/readyz", roleAnyone, s.getReadiness},
		{http.MethodGet, "/metrics", roleRead, s.getMetrics},
		{http.MethodGet, "/openapi.yaml", roleRead, getOpenAPI},
	}
}

func (s *Service) mux() *chi.Mux {
	mux := chi.NewRouter()
	for _, rt := range s.routes() {
		h := s.observe(rt.pattern, s.guard(rt.least, rt.handle))
		if rt.method == download {
			mux.Get(rt.pattern, h)
			mux.Head(rt.pattern, h)
		} else {
			mux.Method(rt.method, rt.pattern, h)
		}
	}
	mux.NotFound(s.observe("unknown", func(http.ResponseWriter, *http.Request) error {
		return problem(http.StatusNotFound, api.CodeNotFound, "there is no such route; /openapi.yaml lists them")
	}))
	mux.MethodNotAllowed(s.observe("unknown", func(w http.ResponseWriter, r *http.Request) error {
		for _, method := range methods {
			if mux.Match(chi.NewRouteContext(), method, r.URL.RawPath) {
				w.Header().Add("Allow", method)
			}
		}
		return problem(http.StatusMethodNotAllowed, api.CodeMethodNotAllowed, "this route does not take that method")
	}))
	return mux
}

func (s *Service) router() http.Handler {
	mux := s.mux()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// chi matches on the escaped path only if RawPath is set. Always set it, so that param decodes exactly once.
		r.URL.RawPath = r.URL.EscapedPath()
		mux.ServeHTTP(w, r)
	})
}

// param returns a segment of the path, decoded.
func param(r *http.Request, name string) string {
	value, _ := url.PathUnescape(chi.URLParam(r, name)) // net/http has refused a path with a bad escape.
	return value
}
