package server

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// chartRepo is a classic repository on a test origin.
type chartRepo struct {
	*testenv.Origin

	t       *testing.T
	url     string
	entries map[string][]string // lines of YAML, by chart
}

func newChartRepo(t *testing.T) *chartRepo {
	origin := testenv.NewOrigin(t)
	return &chartRepo{Origin: origin, t: t, url: origin.URL + "/stable", entries: map[string][]string{}}
}

// list adds an entry to the index.
func (r *chartRepo) list(chart, version, url, hash string) {
	r.entries[chart] = append(r.entries[chart], fmt.Sprintf("  - {apiVersion: v2, name: %s, version: %q, urls: [%q], digest: %q}\n", chart, version, url, hash))
	r.publish()
}

func (r *chartRepo) publish() {
	text := []byte("apiVersion: v1\nentries:\n")
	for chart, lines := range r.entries {
		text = fmt.Appendf(text, "  %s:\n%s", chart, strings.Join(lines, ""))
	}
	r.Serve("/stable/index.yaml", text)
}

// add publishes a chart, and returns its archive.
func (r *chartRepo) add(chart, version string, files ...string) []byte {
	archive, name := testenv.Chart(r.t, chart, version, files...), chart+"-"+version+".tgz"
	r.Serve("/stable/"+name, archive)
	r.list(chart, version, name, digest.Of(archive).String())
	return archive
}

func (r *chartRepo) chart(name, version string) api.Artifact {
	return api.Artifact{Repo: r.url, Chart: name, Version: version}
}

func alwaysAsk(c *Config) { c.IndexTTL = time.Nanosecond }

func (f *fixture) addRepo(alias, url string) string {
	f.t.Helper()
	repo, err := f.AddRepo(f.t.Context(), alias, url)
	noError(f.t, err)
	return repo.MirrorURL
}

// helmCLI is a real helm with a home of its own.
type helmCLI struct {
	t       *testing.T
	program string
	env     []string
}

func eachHelm(t *testing.T, test func(t *testing.T, helm helmCLI)) {
	for name, program := range testenv.Helms(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, helmCLI{t, program, testenv.HelmEnv(t)})
		})
	}
}

func (h helmCLI) try(args ...string) ([]byte, error) {
	cmd := exec.CommandContext(h.t.Context(), h.program, args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = h.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("helm %q: %w: %s", args, err, &stderr)
	}
	return out, err
}

func (h helmCLI) run(args ...string) []byte {
	h.t.Helper()
	out, err := h.try(args...)
	noError(h.t, err)
	return out
}

// pull returns the archive that helm pull saves.
func (h helmCLI) pull(chart, version string) ([]byte, error) {
	dir := h.t.TempDir()
	if _, err := h.try("pull", chart, "--version", version, "-d", dir); err != nil {
		return nil, err
	}
	saved, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	if len(saved) != 1 {
		return nil, fmt.Errorf("helm saved %q", saved)
	}
	return os.ReadFile(saved[0])
}

func (h helmCLI) wantChart(chart, version string, want []byte) {
	h.t.Helper()
	if got, err := h.pull(chart, version); err != nil || !bytes.Equal(got, want) {
		h.t.Errorf("pull %s %s: got %d bytes, %v", chart, version, len(got), err)
	}
}

// search lists a repository's versions as "chart version appVersion description".
func (h helmCLI) search(alias string) (lines []string) {
	var found []map[string]string
	noError(h.t, json.Unmarshal(h.run("search", "repo", "--regexp", "\v"+alias+"/", "--versions", "--devel", "-o", "json"), &found))
	for _, v := range found {
		lines = append(lines, strings.Join([]string{strings.TrimPrefix(v["name"], alias+"/"), v["version"], v["app_version"], v["description"]}, " "))
	}
	slices.Sort(lines)
	return lines
}

func TestSampleIndexesListTheSameThroughTheMirror(t *testing.T) {
	samples := testenv.Samples(t, "helm")
	eachHelm(t, func(t *testing.T, helm helmCLI) {
		f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
		for name, versions := range map[string]int{"argo-helm": 1628, "podinfo": 108, "csi-driver-nfs": 23} {
			text, err := os.ReadFile(filepath.Join(samples, "indexes", name+".yaml"))
			noError(t, err)
			origin.Serve("/"+name+"/index.yaml", text)
			helm.run("repo", "add", "direct-"+name, origin.URL+"/"+name)
			helm.run("repo", "add", "mirrored-"+name, f.addRepo(name, origin.URL+"/"+name))
			direct, mirrored := helm.search("direct-"+name), helm.search("mirrored-"+name)
			t.Logf("%s: %d versions directly, %d through the mirror", name, len(direct), len(mirrored))
			if !slices.Equal(direct, mirrored) || len(direct) < versions*9/10 {
				t.Errorf("%s lists %d versions directly and %d through the mirror", name, len(direct), len(mirrored))
			}
		}
	})
}

func TestHelmPullsThroughTheMirror(t *testing.T) {
	eachHelm(t, func(t *testing.T, helm helmCLI) {
		f, repo, elsewhere := start(t, testenv.Backend{}, withAdminToken, alwaysAsk), newChartRepo(t), testenv.NewOrigin(t)
		want := map[[2]string][]byte{{"plus", "1.0.0+build.7"}: repo.add("plus", "1.0.0+build.7"), {"vee", "v2.0.0"}: repo.add("vee", "v2.0.0")}
		for chart, place := range map[string]func(archive []byte) (url string){
			"subfolder": func(a []byte) string { repo.Serve("/stable/deep/er/s.tgz", a); return "deep/er/s.tgz" },
			"space":     func(a []byte) string { repo.Serve("/stable/my charts/a b.tgz", a); return "my charts/a b.tgz" },
			"otherhost": func(a []byte) string { return elsewhere.Serve("/download", a) },
		} {
			archive := testenv.Chart(t, chart, "1.0.0")
			repo.list(chart, "1.0.0", place(archive), digest.Of(archive).String())
			want[[2]string{chart, "1.0.0"}] = archive
		}
		want[[2]string{"nodigest", "1.0.0"}] = testenv.Chart(t, "nodigest", "1.0.0")
		repo.list("nodigest", "1.0.0", repo.Serve("/stable/n.tgz", want[[2]string{"nodigest", "1.0.0"}]), "")
		repo.add("tampered", "1.0.0")
		repo.Serve("/stable/tampered-1.0.0.tgz", testenv.Chart(t, "tampered", "1.0.0", "values.yaml", "evil: true"))
		repo.list("impostor", "1.0.0", "tampered-1.0.0.tgz", digest.Of(want[[2]string{"vee", "v2.0.0"}]).String())
		repo.Serve("/stable/vee-v2.0.0.tgz.prov", []byte("signed"))
		repo.entries["repeated"] = slices.Repeat([]string{"  - {name: repeated, version: 1.0.0, urls: [r.tgz]}\n"}, 3000)
		repo.entries["broken"] = []string{"  - {name: [broken], version: {}}\n  - null\n"}
		repo.publish()

		mirror := f.addRepo("stable", repo.url)
		helm.run("repo", "add", "stable", mirror, "--username", "any", "--password", f.token(api.TokenRequest{Name: "helm", Role: api.RoleRead}))
		if listed := helm.search("stable"); len(listed) != len(want)+3 {
			t.Errorf("the mirror lists %q", listed)
		}
		pullAll := func() {
			for ref, archive := range want {
				helm.wantChart("stable/"+ref[0], ref[1], archive)
			}
			dir := t.TempDir()
			helm.run("pull", "stable/vee", "--prov", "-d", dir)
			if signed, err := os.ReadFile(filepath.Join(dir, "vee-v2.0.0.tgz.prov")); string(signed) != "signed" {
				t.Errorf("the provenance file is %q, %v", signed, err)
			}
		}
		pullAll()
		for _, chart := range []string{"tampered", "impostor"} {
			if _, err := helm.pull("stable/"+chart, "1.0.0"); err == nil || !strings.Contains(err.Error(), "502") {
				t.Errorf("pulling the %s chart gave %v", chart, err)
			}
		}
		refused := decode[api.Problem](t, f.do("GET", mirror+"/charts/tampered/1.0.0/x.tgz", ""), http.StatusBadGateway)
		if refused.Code != api.CodeHashMismatch || !strings.Contains(refused.Detail, digest.Of(testenv.Chart(t, "tampered", "1.0.0")).String()) {
			t.Errorf("got %s", asJSON(refused))
		}

		newer := repo.add("vee", "v1.5.0") // A mirror must not stay stale.
		helm.run("repo", "update")
		helm.wantChart("stable/vee", "v1.5.0", newer)

		repo.Stop()
		elsewhere.Stop()
		helm.run("repo", "update")
		pullAll()
	})
}

func TestLargeIndexIsServedWhole(t *testing.T) {
	f, repo := start(t, testenv.Backend{}), newChartRepo(t)
	for i := range 5000 {
		repo.entries["big"] = append(repo.entries["big"], fmt.Sprintf("  - {name: big, version: 1.0.%d, urls: [b.tgz], description: %s}\n", i, strings.Repeat("x", 1000)))
	}
	repo.publish()
	index := f.addRepo("big", repo.url) + "/index.yaml"

	plain := f.do("GET", index, "", "Accept-Encoding", "identity, gzip;q=0")
	if got := decode[struct{ Entries map[string][]struct{} }](t, plain, http.StatusOK); len(got.Entries["big"]) != 5000 {
		t.Errorf("the index has %d versions", len(got.Entries["big"]))
	}
	zipped := f.do("GET", index, "", "Accept-Encoding", "br, gzip")
	r, err := gzip.NewReader(bytes.NewReader(zipped.body))
	noError(t, err)
	if text, err := io.ReadAll(r); err != nil || !bytes.Equal(text, plain.body) || zipped.header.Get("ETag") == plain.header.Get("ETag") {
		t.Errorf("gzipped, it is %d bytes with %v, %v", len(text), zipped.header, err)
	}
	if r := f.do("GET", index, "", "Accept-Encoding", "identity", "If-None-Match", plain.header.Get("ETag")); r.status != http.StatusNotModified {
		t.Errorf("a conditional request got %d", r.status)
	}
	if asked, converted := repo.Requests(), strings.Count(f.log.String(), "index converted"); asked != 1 || converted != 1 {
		t.Errorf("within its TTL, the index was asked for %d times and converted %d times", asked, converted)
	}
}

func TestLastGoodIndexOutlivesRubbishAndTheCollector(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, repo := start(t, b, alwaysAsk, briefGrace), newChartRepo(t)
		repo.add("redis", "1.0.0")
		f.addRepo("stable", repo.url)
		good := f.do("GET", "/helm/stable/index.yaml", "").body
		index := f.result(api.Artifact{Repo: repo.url}, api.ResultRevalidated).SHA256

		for _, rubbish := range []string{"", "<html>Down for maintenance</html>", `{"error": "busy"}`} {
			repo.Serve("/stable/index.yaml", []byte(rubbish))
			f.result(api.Artifact{Repo: repo.url}, api.ResultFailed)
			if r := f.do("GET", "/helm/stable/index.yaml", ""); !bytes.Equal(r.body, good) {
				t.Errorf("after %q the mirror gives %d %s", rubbish, r.status, r.body)
			}
		}
		f.outlastGrace(index)
		f.gc(api.CollectRequest{OlderThan: "0s"})
		f = f.restart()
		stale := f.ensure(api.EnsureRequest{AllowStale: true, Artifacts: []api.Artifact{{Repo: repo.url}}}).Artifacts[0]
		listed := decode[api.RepoPage](t, f.do("GET", "/v1/repos", ""), http.StatusOK).Repos[0]
		if stale.SHA256 != index || warningsOf(stale) != "stale" || listed.Error == "" || listed.FreshAt.IsZero() {
			t.Errorf("got %s and %s", asJSON(stale), asJSON(listed))
		}

		repo.publish()
		f.do("GET", "/helm/stable/index.yaml", "")
		if s, err := f.Status(t.Context()); err != nil || s.Repos != 1 || s.StaleIndexes != 0 {
			t.Errorf("the status is %s, %v", asJSON(s), err)
		}
		decode[api.Problem](t, f.do("POST", "/v1/repos/stable", `{"url": "oci://127.0.0.1/other"}`), http.StatusConflict)
		noError(t, f.RemoveRepo(t.Context(), "stable"))
		decode[api.Problem](t, f.do("GET", "/helm/stable/index.yaml", ""), http.StatusNotFound)
	})
}
