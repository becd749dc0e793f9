package fetch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

func redirectTo(location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusFound)
	}
}

func TestUserInfoGoesOnlyToItsOwnOrigin(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	other := testenv.NewOrigin(t)
	echo := func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		_, _ = io.WriteString(w, user+":"+password+r.Referer())
	}
	for location, want := range map[string]string{
		other.Handle("/end", echo):                                     ":",
		other.Handle("/back", redirectTo(origin.Handle("/end", echo))): "me:p@ss",
		"end": "me:p@ss",
	} {
		url := strings.Replace(origin.Handle("/start", redirectTo(location)), "://", "://me:p%40ss@", 1)
		if got := success(t, f, Request{URL: mustParse(t, url)}, []byte(want)); got.Filename != "end" {
			t.Errorf("the file is named %q, not after the final URL", got.Filename)
		}
	}
}

func TestLocationsResolveAsInABrowser(t *testing.T) {
	for location, want := range map[string]string{
		"../c d%2Fe?x=+#f": "https://h/c%20d%2Fe?x=+",
		"?page=2":          "https://h/a/b?page=2",
		"//G/x":            "https://g/x",
		"/x?u=http://g/":   "https://h/x?u=http://g/",
	} {
		if got, err := resolve(mustParse(t, "https://h/a/b?token=t"), location); err != nil || got.Source() != want {
			t.Errorf("%q leads to %q (%v), want %q", location, got.Source(), err, want)
		}
	}
}

func TestRedirectLoopEnds(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	e := failure(t, f, Request{URL: mustParse(t, origin.Handle("/a", redirectTo("/a")))}, "more than 10")
	if n := origin.Requests(); n != 11 || e.Retryable {
		t.Errorf("got %#v after %d requests, want a final error after 11", e, n)
	}
}

func TestFailureAfterARedirectNamesTheHost(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	target := mustParse(t, testenv.NewOrigin(t).URL+"/gone?sig=hunter2")
	if e := failure(t, f, Request{URL: mustParse(t, origin.Handle("/a", redirectTo(target.Source())))}, target.Host()); e.Status != 404 {
		t.Errorf("got %#v", e)
	}
}

func TestHTTPSIsVerifiedAndNeverLeftForHTTP(t *testing.T) {
	f, plain := setUp(t, maxSilence)
	secure := httptest.NewTLSServer(redirectTo(plain.Serve("/a", nil)))
	defer secure.Close()
	req := Request{URL: mustParse(t, secure.URL)}
	if e := failure(t, f, req, "not trusted"); e.Retryable {
		t.Errorf("%v is retryable", e)
	}
	f.router.origins = trusting(t, secure, secure.URL)
	if e := failure(t, f, req, "https to plain http"); e.Kind != Denied || plain.Requests() != 0 {
		t.Errorf("got %#v after %d plain requests", e, plain.Requests())
	}
}
