package server

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func warningsOf(r api.Result) string {
	var codes []string
	for _, w := range r.Warnings {
		codes = append(codes, string(w.Code))
	}
	return strings.Join(codes, " ")
}

func TestForgottenHash(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		old, body := publish(origin, "/v1.pkg", 1, 100)
		if got := f.complete("", old).Artifacts[0]; warningsOf(got) != "" {
			t.Errorf("a plain fetch warns: %s", asJSON(got))
		}
		bumped, _ := publish(origin, "/v2.pkg", 2, 100)
		bumped.SHA256 = old.SHA256
		bumped.Mirrors = []string{old.URL}
		moved := api.Artifact{URL: origin.Serve("/moved.pkg", body), SHA256: old.SHA256}
		dead := api.Artifact{URL: origin.URL + "/dead.pkg", SHA256: old.SHA256}
		artifacts := []api.Artifact{old, bumped, moved, dead}

		for _, run := range []struct {
			verify   bool
			want     string
			requests int
		}{
			{false, "hit , hit url_unverified, hit url_unverified, hit url_unverified", 0},
			{true, "hit , failed , fetched , hit url_unverified", 3},
			{true, "hit , failed , hit , hit url_unverified", 2},
		} {
			before := origin.Requests()
			var got []string
			for _, r := range f.ensure(api.EnsureRequest{VerifyURLs: run.verify, Artifacts: artifacts}).Artifacts {
				got = append(got, fmt.Sprint(r.Status, " ", warningsOf(r)))
				if r.Error != nil && r.Error.Code != api.CodeHashMismatch {
					t.Errorf("got %s", asJSON(r))
				}
			}
			if requests := origin.Requests() - before; strings.Join(got, ", ") != run.want || requests != run.requests {
				t.Errorf("verify_urls=%v: got %q in %d requests, want %q in %d", run.verify, got, requests, run.want, run.requests)
			}
		}
		if objects := f.objects(); len(objects) != 1 {
			t.Errorf("storage has %v, want one object", objects)
		}
	})
}

func TestStaleBytesOnlyWhenAllowed(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	good, body := publish(origin, "/agent.msi", 1, 100)
	a := api.Artifact{URL: good.URL}
	f.result(a, api.ResultFetched)
	for code, misbehave := range map[api.Code]http.HandlerFunc{
		api.CodeOriginError:    http.NotFound,
		api.CodeUnexpectedHTML: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html><html>Back soon</html>") },
	} {
		origin.Handle("/agent.msi", misbehave)
		if e := f.result(a, api.ResultFailed).Error; e.Code != code {
			t.Errorf("got %s, want %s", asJSON(e), code)
		}
		results := f.ensure(api.EnsureRequest{AllowStale: true, Artifacts: []api.Artifact{a, {URL: origin.URL + "/never.msi"}}}).Artifacts
		if results[0].SHA256 != good.SHA256 || warningsOf(results[0]) != "stale" || results[1].Status != api.ResultFailed {
			t.Errorf("got %s", asJSON(results))
		}
	}
	origin.Serve("/agent.msi", body)
	f.result(a, api.ResultRevalidated) // so the errors left the source alone
}

func TestMirrorsAreTriedInOrder(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	right, _ := publish(origin, "/right.pkg", 1, 100)
	wrong, _ := publish(origin, "/wrong.pkg", 2, 100)
	busy := origin.Handle("/busy.pkg", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	a := api.Artifact{URL: origin.URL + "/gone.pkg", Mirrors: []string{wrong.URL}, SHA256: right.SHA256}
	if e := f.result(a, api.ResultFailed).Error; e.Code != api.CodeHashMismatch || e.URL != wrong.URL || !strings.Contains(e.Message, a.URL) {
		t.Errorf("got %s", asJSON(e))
	}

	a.Mirrors = []string{wrong.URL, busy, right.URL, origin.URL + "/spare.pkg"}
	got := f.result(a, api.ResultFetched)
	if warningsOf(got) != "url_unverified" || origin.RequestsFor("/gone.pkg") != 2 || origin.RequestsFor("/busy.pkg") < 2 || origin.RequestsFor("/spare.pkg") != 0 {
		t.Errorf("after %d requests, got %s", origin.Requests(), asJSON(got))
	}
	if again := f.result(a, api.ResultHit); again.DownloadURL != got.DownloadURL {
		t.Errorf("the link changed from %s to %s", got.DownloadURL, again.DownloadURL)
	}
	if _, err := f.Source(t.Context(), a.URL); err == nil {
		t.Error("the dead URL has a source")
	}
}

func TestBlobThatGoesDuringA304IsAskedForAgain(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	served, body := publish(origin, "/agent.msi", 1, 100)
	a := api.Artifact{URL: served.URL}
	f.result(a, api.ResultFetched)

	arrived, release := origin.Gate("/agent.msi")
	id := decode[api.Batch](t, f.do("POST", "/v1/ensure?wait=0s", asJSON(api.EnsureRequest{Artifacts: []api.Artifact{a}})), http.StatusAccepted).ID
	<-arrived
	if err := f.store().Delete(t.Context(), f.objects()[0].Key); err != nil {
		t.Fatal(err)
	}
	f.check(api.CheckRequest{})
	release()
	if b := decode[api.Batch](t, f.do("GET", "/v1/batches/"+id+"?wait=1m", ""), http.StatusOK); b.Status != api.BatchCompleted {
		t.Errorf("got %s", asJSON(b))
	}
	f.wantBlob(body)
}

func TestSlowVendorDoesNotStarveABatch(t *testing.T) {
	f, slow, quick := start(t, testenv.Backend{}), testenv.NewOrigin(t), testenv.NewOrigin(t)
	_, _ = publish(slow, "/stuck", 1, 1000)
	_, release := slow.Gate("/stuck")
	var artifacts []api.Artifact
	for i := range 10 * hostConnections {
		artifacts = append(artifacts, api.Artifact{URL: fmt.Sprint(slow.URL, "/stuck?", i)})
	}
	last, _ := publish(quick, "/quick", 2, 1000)
	b, err := f.Ensure(t.Context(), api.EnsureRequest{Artifacts: append(artifacts, last)}, func(b *api.Batch) {
		if b.Artifacts[len(artifacts)].Status == api.ResultFetched && slow.Downloads() <= hostConnections {
			release()
		}
	})
	if err != nil || b.Status != api.BatchCompleted {
		t.Errorf("got %v", err)
	}
}

// restrictOrigin gives /private/ a credential that only the token "release" may spend.
func restrictOrigin(t *testing.T, origin *testenv.Origin) func(*Config) {
	file := filepath.Join(t.TempDir(), "origins.yaml")
	text := fmt.Sprintf("origins:\n  - {match: %q, headers: {X-Key: vendor-secret}, tokens: [release]}\n", origin.URL+"/private/")
	noError(t, os.WriteFile(file, []byte(text), 0o600))
	return func(c *Config) { c.OriginsFile = file }
}

func TestOnlyNamedTokensSpendACredential(t *testing.T) {
	origin := testenv.NewOrigin(t)
	private := origin.Handle("/private/a.pkg", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "vendor-secret" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	f := start(t, testenv.Backend{}, withAdminToken, restrictOrigin(t, origin))
	request := asJSON(api.EnsureRequest{Artifacts: []api.Artifact{{URL: private}}})

	refused := f.do("POST", "/v1/ensure", request, bearer(f.token(api.TokenRequest{Name: "preview", Role: api.RoleFetch}))...)
	if e := decode[api.Batch](t, refused, http.StatusUnprocessableEntity).Artifacts[0].Error; e.Code != api.CodeOriginDenied || origin.Requests() != 0 {
		t.Errorf("after %d requests, got %s", origin.Requests(), asJSON(e))
	}
	decode[api.Batch](t, f.do("POST", "/v1/ensure", request, bearer(f.token(api.TokenRequest{Name: "release", Role: api.RoleFetch}))...), http.StatusOK)
}

func TestNoSecretIsShownOrStored(t *testing.T) {
	f, origin := start(t, testenv.Backend{}, withAdminToken), testenv.NewOrigin(t)
	origin.Handle("/a.pkg", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "SECRET-password" || r.FormValue("token") != "SECRET-query" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "installer")
	})
	secretly := func(path string) string {
		return strings.Replace(origin.URL, "//", "//SECRET-user:SECRET-password@", 1) + path + "?v=1&token=SECRET-query"
	}
	token := f.token(api.TokenRequest{Name: "ci", Role: api.RoleWrite})
	var shown strings.Builder
	for status, artifacts := range map[int][]api.Artifact{
		200: {{URL: secretly("/a.pkg")}, {URL: secretly("/b.pkg"), SHA256: digest.Of([]byte("other")), Optional: true}},
		422: {{URL: secretly("/a.pkg"), SHA256: digest.Of([]byte("other")), Mirrors: []string{secretly("/c.pkg")}}},
		400: {{URL: "x" + secretly("/a.pkg")}, {URL: secretly(":port/")}},
	} {
		r := f.do("POST", "/v1/ensure", asJSON(api.EnsureRequest{Set: "team", Artifacts: artifacts}), bearer(token)...)
		if r.status != status {
			t.Errorf("got %d, want %d: %s", r.status, status, r.body)
		}
		shown.Write(r.body)
	}
	for _, path := range []string{"/v1/sets/team", "/v1/status", "/metrics", "/v1/sources?url=" + url.QueryEscape(secretly("/a.pkg")), "/v1/sources?url=" + url.QueryEscape(secretly("/z"))} {
		shown.Write(f.do("GET", path, "").body)
	}
	shown.WriteString(f.log.String())
	for line := range strings.Lines(shown.String()) {
		if strings.Contains(line, "SECRET") || strings.Contains(line, token) || strings.Contains(line, f.config.AdminToken) {
			t.Errorf("a secret is shown in %s", line)
		}
	}

	err := filepath.WalkDir(f.config.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		for _, secret := range []string{"SECRET-user", "SECRET-password", token} {
			if strings.Contains(string(data), secret) {
				t.Errorf("%s has %s", path, secret)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
