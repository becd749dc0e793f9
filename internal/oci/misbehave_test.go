package oci

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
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

func TestFullPageWithoutALinkIsNotTheLast(t *testing.T) {
	for name, c := range map[string]struct {
		count       int
		ignoresLast bool
	}{
		"a part of a page more": {count: 2*tagsPerPage + 1},
		"whole pages":           {count: tagsPerPage},
		"last is ignored":       {count: tagsPerPage, ignoresLast: true},
	} {
		var tags []string
		for i := range c.count {
			tags = append(tags, fmt.Sprintf("1.0.%d", 10_000+i))
		}
		chart := serve(t, func(w http.ResponseWriter, r *http.Request) {
			rest := tags
			if !c.ignoresLast {
				rest = tags[slices.Index(tags, r.URL.Query().Get("last"))+1:]
			}
			_ = json.NewEncoder(w).Encode(map[string][]string{"tags": rest[:min(len(rest), tagsPerPage)]})
		})
		if got, err := newClient(t).Versions(t.Context(), chart, anyone); err != nil || !slices.Equal(got, tags) {
			t.Errorf("%s: got %d of %d versions, %v", name, len(got), len(tags), err)
		}
	}
}

func chartManifest(archive []byte) string {
	return fmt.Sprintf(`{"config":{"mediaType":%q},"layers":[{"mediaType":%q,"digest":"sha256:%s"}]}`, configType, archiveType, digest.Of(archive))
}

func TestChartIsFoundInAnImageIndex(t *testing.T) {
	const image = `{"config":{"mediaType":"application/vnd.oci.image.config.v1+json"}}`
	// indexed serves an index of members under every tag, and each member, with a suffix, under its hash.
	indexed := func(suffix string, members ...string) (chart, index string) {
		byHash := map[string]string{}
		var entries []string
		for _, member := range members {
			hash := "sha256:" + digest.Of([]byte(member)).String()
			byHash[hash], entries = member+suffix, append(entries, fmt.Sprintf(`{"digest":%q}`, hash))
		}
		index = `{"manifests":[` + strings.Join(entries, ",") + "]}"
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, cmp.Or(byHash[path.Base(r.URL.Path)], index))
		}), index
	}
	chart, index := indexed("", image, chartManifest(archive), image)
	got, err := newClient(t).Resolve(t.Context(), chart, "1.0.0", anyone)
	if err != nil || got.Archive.Digest != digest.Of(archive) || got.Manifest != digest.Of([]byte(index)) {
		t.Errorf("Resolve = %+v, %v; want the archive, under the index's hash", got, err)
	}

	chart, _ = indexed("", image)
	wantError(t, resolveError(t, newClient(t), chart), fetch.Error{}, "not a helm chart")
	chart, _ = indexed("", chartManifest(archive), chartManifest(nil))
	wantError(t, resolveError(t, newClient(t), chart), fetch.Error{}, "several charts")
	chart, _ = indexed(" ", chartManifest(archive))
	wantError(t, resolveError(t, newClient(t), chart), fetch.Error{}, "hash that its index names")
	chart, _ = indexed("", slices.Repeat([]string{image}, maxIndexMembers+1)...)
	wantError(t, resolveError(t, newClient(t), chart), fetch.Error{Kind: fetch.TooLarge}, "more manifests")
}

func TestRedirectOnTheRegistryKeepsOnlyWhatBelongsThere(t *testing.T) {
	for _, c := range []struct {
		scheme, target string
		kept           bool
	}{
		{"Basic", "/v2/web/manifests/moved", true},
		{"Basic", "/v2/other/manifests/moved", false},
		{"Bearer", "/v2/web/manifests/moved", true},
		{"Bearer", "/storage/moved", true},
	} {
		chart := serve(t, func(w http.ResponseWriter, r *http.Request) {
			authorized := strings.HasPrefix(r.Header.Get("Authorization"), c.scheme)
			switch {
			case r.URL.Path == "/token":
				fmt.Fprint(w, `{"token":"scoped"}`)
			case r.URL.Path == c.target:
				if authorized != c.kept {
					t.Errorf("%+v: the target was authorized: %t", c, authorized)
				}
				fmt.Fprint(w, chartManifest(archive))
			case authorized:
				http.Redirect(w, r, c.target, http.StatusTemporaryRedirect)
			default:
				challenge(w, fmt.Sprintf(`%s realm="http://%s/token"`, c.scheme, r.Host))
			}
		})
		must(t, resolveError(t, newClient(t, login(chart, password, "")), chart))
	}
}
