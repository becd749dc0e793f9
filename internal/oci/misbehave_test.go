package oci

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/fetch"
)

// serve returns the address of a chart in a registry that handler plays.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return scheme + server.Listener.Addr().String() + "/web"
}

func challenge(w http.ResponseWriter, value string) {
	w.Header().Set("Www-Authenticate", value)
	w.WriteHeader(http.StatusUnauthorized)
}

func TestGuardCoversRegistryTokenServiceAndRedirect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("there is no second loopback address: %v", err)
	}
	inner := &httptest.Server{Listener: listener, Config: &http.Server{
		ConnState: func(net.Conn, http.ConnState) { t.Error("the guarded server was reached") },
	}}
	inner.Start()
	defer inner.Close()
	for _, chart := range []string{
		scheme + listener.Addr().String() + "/web",
		serve(t, func(w http.ResponseWriter, _ *http.Request) { challenge(w, fmt.Sprintf("Bearer realm=%q", inner.URL)) }),
		serve(t, http.RedirectHandler(inner.URL, http.StatusTemporaryRedirect).ServeHTTP),
	} {
		wantError(t, resolveError(t, newClient(t), chart), fetch.Error{Kind: fetch.Denied}, "--allow-net 127.0.0.2/32")
	}
}

func TestRedirectCarriesNoCredential(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("X-Key") != "" {
			t.Errorf("the storage got %v", r.Header)
		}
		_, _ = w.Write(archive)
	}))
	defer storage.Close()
	chart := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, _, ok := r.BasicAuth(); !ok || r.Header.Get("X-Key") == "" {
			challenge(w, "Basic")
			return
		}
		http.Redirect(w, r, storage.URL, http.StatusTemporaryRedirect)
	})
	layer := Layer{Digest: digest.Of(archive), Size: int64(len(archive)), chart: chart}
	wantLayer(t, newClient(t, login(chart, password, "headers: {X-Key: k}")), layer, anyone, archive)
}

func TestWhatIsNoChartSaysSo(t *testing.T) {
	config := fmt.Sprintf(`{"config":{"mediaType":%q,"digest":"sha256:%s"}`, configType, digest.Of(nil))
	for body, cause := range map[string]string{
		`{"config":{"mediaType":"application/vnd.oci.image.config.v1+json"}}`: "not a helm chart",
		`{"manifests":[]}`: "not a helm chart",
		config + "}":       "no chart archive",
		config + `,"layers":[{"mediaType":"application/tar+gzip","digest":"../hunter2"}]}`: "valid sha256",
		"<html>hunter2": "not a manifest",
	} {
		chart := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		wantError(t, resolveError(t, newClient(t), chart), fetch.Error{}, cause)
	}
}

func TestBadBodiesHaveTheirKind(t *testing.T) {
	cut := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") })
	wantError(t, resolveError(t, newClient(t), cut), fetch.Error{Retryable: true}, "EOF")
	huge := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxManifestSize+1)) })
	wantError(t, resolveError(t, newClient(t), huge), fetch.Error{Kind: fetch.TooLarge}, "4 MiB")
}

func TestTagsArePagedAndBounded(t *testing.T) {
	paged := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("last") {
			fmt.Fprint(w, `{"tags":["2.0.0_1"]}`)
			return
		}
		w.Header().Set("Link", `</v2/web/tags/list?last=1.0.0>; rel="next"`)
		fmt.Fprint(w, `{"tags":["1.0.0","../x"]}`)
	})
	if got, err := newClient(t).Versions(t.Context(), paged, anyone); err != nil || !slices.Equal(got, []string{"1.0.0", "2.0.0+1"}) {
		t.Errorf("Versions = %q, %v; want both pages", got, err)
	}
	for perPage, cause := range map[int]string{1: "more pages", maxTags / 2: "more tags"} {
		endless := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", `</v2/web/tags/list>; rel="next"`)
			fmt.Fprintf(w, `{"tags":[%s"1"]}`, strings.Repeat(`"1",`, perPage-1))
		})
		_, err := newClient(t).Versions(t.Context(), endless, anyone)
		wantError(t, err, fetch.Error{Kind: fetch.TooLarge}, cause)
	}
}
