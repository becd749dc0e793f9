package server

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestRoutesAndOpenAPIAgree(t *testing.T) {
	var served, described []string
	for _, rt := range new(Service).routes() {
		for method := range strings.SplitSeq(rt.method, "|") {
			served = append(served, method+" "+rt.pattern)
		}
	}
	doc, _ := specification()
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(served)
	slices.Sort(described)
	if !slices.Equal(served, described) {
		t.Errorf("served:\n%q\ndescribed:\n%q", served, described)
	}
}

func TestStatusAndMetricsCount(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		a, body := publish(origin, "/a", 1, 123)
		f.complete("team", a)
		f.complete("team", a)
		f.wantBlob(body)
		if s, err := f.Status(t.Context()); err != nil || s.Blobs != 1 || s.Size != 123 || s.Sets != 1 || s.Sources != 1 || s.RunningBatches != 0 {
			t.Errorf("the status is %s, %v", asJSON(s), err)
		}
		metrics := string(f.do("GET", "/metrics", "").body)
		for _, line := range []string{`larder_artifacts_total{status="hit"} 1`, "larder_fetched_bytes_total 123", "larder_saved_bytes_total 123"} {
			if !strings.Contains(metrics, line+"\n") {
				t.Errorf("the metrics lack %s", line)
			}
		}
		for _, path := range []string{"/healthz", "/readyz", "/openapi.yaml"} {
			if r := f.do("GET", path, ""); r.status != http.StatusOK {
				t.Errorf("%s got %d", path, r.status)
			}
		}
	})
}

func TestUnknownRoutesGetProblems(t *testing.T) {
	f := start(t, testenv.Backend{})
	decode[api.Problem](t, f.do("GET", "/v2/ensure", ""), http.StatusNotFound)
	decode[api.Problem](t, f.do("GET", "/v1/batches/none", ""), http.StatusNotFound)
	r := f.do("GET", "/v1/ensure", "")
	if decode[api.Problem](t, r, http.StatusMethodNotAllowed); r.header.Get("Allow") != "POST" {
		t.Errorf("Allow is %q", r.header.Get("Allow"))
	}
}

func TestWithNoTokensOnlyNeighboursAreAnswered(t *testing.T) {
	f := start(t, testenv.Backend{}, func(c *Config) { c.PublicURL = "https://cache.example/" })
	for _, c := range []struct {
		headers []string
		want    int
	}{
		{nil, 200},
		{[]string{"Host", "localhost:8256"}, 200},
		{[]string{"Host", "[::1]"}, 200},
		{[]string{"Host", "cache.example"}, 200},
		{[]string{"Origin", f.server.URL}, 200},
		{[]string{"Host", "rebound.example"}, 403},
		{[]string{"Host", "localhost.example"}, 403},
		{[]string{"Origin", "https://other.example"}, 403},
		{[]string{"Origin", "null"}, 403},
		{[]string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, 403},
		{[]string{"Sec-Fetch-Site", "same-site"}, 403},
	} {
		if r := f.do("POST", "/v1/ensure", `{"artifacts": []}`, c.headers...); r.status != c.want {
			t.Errorf("%q got %d, want %d", c.headers, r.status, c.want)
		}
	}
}

func TestListeningBeyondLoopbackNeedsAToken(t *testing.T) {
	f := start(t, testenv.Backend{})
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := f.service.Listen(t.Context(), address); err == nil || !strings.Contains(err.Error(), "--admin-token") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestPrivateAddressesAreNotDialledByDefault(t *testing.T) {
	f, origin := start(t, testenv.Backend{}, func(c *Config) { c.AllowNets = nil }), testenv.NewOrigin(t)
	a, _ := publish(origin, "/a", 1, 10)
	if e := f.result(a, api.ResultFailed).Error; e.Code != api.CodeOriginDenied || !strings.Contains(e.Message, "--allow-net") || origin.Requests() != 0 {
		t.Errorf("after %d requests, got %s", origin.Requests(), asJSON(e))
	}
}

func TestShutdownLetsAWaitingBatchEnd(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	l, err := f.service.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, shutDown := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- f.service.Serve(ctx, l) }()

	a, _ := publish(origin, "/slow", 1, 10_000)
	arrived, release := origin.Gate("/slow")
	answered := make(chan reply)
	go func() {
		answered <- f.do("POST", "http://"+l.Addr().String()+"/v1/ensure", asJSON(api.EnsureRequest{Artifacts: []api.Artifact{a}}))
	}()
	<-arrived
	shutDown()
	for f.do("GET", "http://"+l.Addr().String()+"/healthz", "").err == nil {
		continue // until the listener has closed
	}
	release()
	decode[api.Batch](t, <-answered, http.StatusOK)
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestMismatchedCatalogAndStorageAreRefused(t *testing.T) {
	one, other := start(t, testenv.Backend{}), start(t, testenv.Backend{})
	for want, config := range map[string]Config{
		"belongs to another catalog": {DataDir: one.config.DataDir, Storage: other.service.config.storageURL()},
		"is not this catalog's":      {DataDir: one.config.DataDir, Storage: Config{DataDir: t.TempDir()}.storageURL()},
		"its id is":                  {DataDir: t.TempDir(), Storage: one.service.config.storageURL()},
	} {
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
