package server

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestBatchRevalidatesEachIndexOnce(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, repo := start(t, b), newChartRepo(t)
		redis := repo.add("redis", "1.10.0")
		repo.add("nginx", "v2.0.0")
		artifacts := []api.Artifact{
			repo.chart("redis", "1.10.0"), repo.chart("nginx", "2.0.0"),
			{Repo: repo.url + "/"}, {Repo: strings.Replace(repo.url, "http", "HTTP", 1)},
		}
		first := f.complete("prod", artifacts...)
		if got := first.Artifacts[0]; got.Name != "redis" || got.SHA256 != digest.Of(redis) || got.Filename != "redis-1.10.0.tgz" || repo.Requests() != 3 {
			t.Errorf("after %d requests, got %s", repo.Requests(), asJSON(first))
		}
		if mirror := first.Artifacts[2].DownloadURL; mirror != first.Artifacts[3].DownloadURL || f.do("GET", mirror+"/index.yaml", "").status != http.StatusOK {
			t.Errorf("two spellings give %s", asJSON(first.Artifacts[2:]))
		}
		if second := f.complete("prod", artifacts...); second.Moved || repo.Requests() != 4 || repo.Downloads() != 3 {
			t.Errorf("after %d requests, got %s", repo.Requests(), asJSON(second))
		}

		for _, missing := range []api.Artifact{repo.chart("redis", "1.1"), repo.chart("none", "1.0.0")} {
			if e := f.result(missing, api.ResultFailed).Error; e.Code != api.CodeNotFound {
				t.Errorf("got %s", asJSON(e))
			}
		}
		repo.Stop()
		pinned := repo.chart("redis", "1.10.0")
		pinned.SHA256 = digest.Of(redis)
		if got := f.result(pinned, api.ResultHit); warningsOf(got) != "" || got.DownloadURL != first.Artifacts[0].DownloadURL {
			t.Errorf("got %s", asJSON(got))
		}
	})
}

func TestBadChartArtifactsAreNamed(t *testing.T) {
	f := start(t, testenv.Backend{})
	p := decode[api.Problem](t, f.do("POST", "/v1/ensure", `{"artifacts": [
		{"repo": "git+https://127.0.0.1/r@charts?ref=a"}, {"repo": "oci://127.0.0.1/r"}, {"chart": "a/b", "version": "^1"}]}`), http.StatusBadRequest)
	var got []string
	for _, e := range p.Errors {
		got = append(got, strings.TrimPrefix(e.Pointer, "/artifacts/"))
	}
	if want := []string{"0/repo", "1/chart", "2/repo", "2/chart", "2/version"}; !slices.Equal(got, want) {
		t.Errorf("got %s", asJSON(p))
	}
}

func TestHeldVersionOutlivesPruningAndRepublishing(t *testing.T) {
	eachHelm(t, func(t *testing.T, helm helmCLI) {
		f, repo := start(t, testenv.Backend{Database: testenv.Postgres(t)}, alwaysAsk), newChartRepo(t)
		pruned, republished := repo.add("pruned", "v1.0.0"), repo.add("republished", "1.0.0")
		repo.add("unheld", "1.0.0")
		artifacts := []api.Artifact{repo.chart("pruned", "v1.0.0"), repo.chart("republished", "1.0.0")}
		f.complete("prod/apps", artifacts...)
		clear(repo.entries)
		replacement := repo.add("republished", "1.0.0", "values.yaml", "changed: true")

		helm.run("repo", "add", "mirror", f.addRepo("stable", repo.url))
		helm.run("repo", "add", "set", f.server.URL+"/v1/sets/prod%2Fapps/helm")
		for _, alias := range []string{"mirror", "set"} {
			if listed := helm.search(alias); len(listed) != 2 {
				t.Errorf("the %s lists %q", alias, listed)
			}
			helm.wantChart(alias+"/pruned", "v1.0.0", pruned)
			helm.wantChart(alias+"/republished", "1.0.0", republished)
		}
		if f.complete("prod/apps", artifacts...).Moved {
			t.Error("the set followed the origin")
		}
		drift := string(f.do("GET", "/v1/drift", "").body)
		if !strings.Contains(drift, `"gone"`) || !strings.Contains(drift, digest.Of(replacement).String()) {
			t.Errorf("the drift is %s", drift)
		}

		artifacts[1].SHA256 = digest.Of(replacement)
		f.complete("prod/apps", artifacts[1])
		helm.run("repo", "update")
		helm.wantChart("mirror/republished", "1.0.0", replacement)
		if s, err := f.Status(t.Context()); err != nil || s.DriftedURLs != 0 {
			t.Errorf("the status is %s, %v", asJSON(s), err)
		}
	})
}

func TestSetCannotPutItsOwnBytesInAMirror(t *testing.T) {
	f, repo := start(t, testenv.Backend{}, alwaysAsk), newChartRepo(t)
	genuine := repo.add("redis", "1.0.0")
	upload, _ := f.upload(1, 100)
	forged := repo.chart("redis", "1.0.0")
	forged.SHA256 = digest.Of(upload)
	if got := f.complete("mine", forged).Artifacts[0]; warningsOf(got) != "url_unverified" {
		t.Errorf("got %s", asJSON(got))
	}
	if got := f.ensure(api.EnsureRequest{VerifyURLs: true, Artifacts: []api.Artifact{forged}}).Artifacts[0]; got.Error == nil || got.Error.Code != api.CodeHashMismatch {
		t.Errorf("got %s", asJSON(got))
	}
	mirror := f.addRepo("stable", repo.url)
	if !bytes.Equal(f.do("GET", mirror+"/charts/redis/1.0.0/r.tgz", "").body, genuine) ||
		strings.Contains(string(f.do("GET", mirror+"/index.yaml", "").body), forged.SHA256.String()) {
		t.Error("the mirror has the set's bytes")
	}
}

func TestRegistryChartsAreServedAsArchives(t *testing.T) {
	eachHelm(t, func(t *testing.T, helm helmCLI) {
		f := start(t, testenv.Backend{}, func(c *Config) { c.DriftInterval = 50 * time.Millisecond })
		registry, repo := testenv.NewRegistry(t), newChartRepo(t)
		direct, listed := testenv.Chart(t, "direct", "1.0.0+b1"), testenv.Chart(t, "listed", "2.0.0")
		registry.Push(t, "charts/direct", "1.0.0+b1", direct, nil)
		registry.Push(t, "charts/listed", "2.0.0", listed, []byte("signed"))
		repo.list("listed", "2.0.0", "oci://"+registry.Host+"/charts/listed:2.0.0", "")

		a := api.Artifact{Repo: "oci://" + registry.Host + "/charts", Chart: "direct", Version: "1.0.0+b1"}
		if got := f.complete("prod", a).Artifacts[0]; got.Status != api.ResultFetched || got.SHA256 != digest.Of(direct) {
			t.Errorf("got %s", asJSON(got))
		}
		wrong, absent := a, a
		wrong.SHA256, absent.Version = digest.Of(nil), "9.9.9"
		if f.result(wrong, api.ResultFailed).Error.Code != api.CodeHashMismatch || f.result(absent, api.ResultFailed).Error.Code != api.CodeNotFound {
			t.Error("a wrong hash or version has the wrong code")
		}

		classic := f.addRepo("classic", repo.url)
		helm.run("repo", "add", "classic", classic)
		helm.run("repo", "add", "registry", f.addRepo("registry", a.Repo))
		helm.wantChart("classic/listed", "2.0.0", listed)
		if r := f.do("GET", classic+"/charts/listed/2.0.0/listed-2.0.0.tgz.prov", ""); string(r.body) != "signed" {
			t.Errorf("the provenance file is %d %s", r.status, r.body)
		}

		registry.Push(t, "charts/direct", "1.0.0+b1", testenv.Chart(t, "direct", "1.0.0+b1", "values.yaml", "a: 1"), nil)
		eventually(t, "the new push shows as drift", func() bool { return strings.Contains(string(f.do("GET", "/v1/drift", "").body), "changed") })
		registry.Stop()
		helm.wantChart("classic/listed", "2.0.0", listed)
		helm.wantChart("registry/direct", "1.0.0+b1", direct)
	})
}
