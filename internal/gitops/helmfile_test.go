package gitops

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/internal/testenv"
)

// charts reads a helmfile tree, and describes in a line each artifact, and then each thing that cannot be cached.
func charts(t *testing.T, path string, opts Options) (lines []string) {
	t.Helper()
	tree, err := Read(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	b := tree.Batches[0]
	for i, a := range b.Request.Artifacts {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(filepath.ToSlash(b.Position(i).String()), " ", a.Repo, " ", a.Chart, " ", a.Version)))
	}
	for _, u := range tree.Uncached {
		lines = append(lines, fmt.Sprintf("%s:%d uncached %s: %s", filepath.ToSlash(u.File), u.Line, u.What, u.Reason))
	}
	return lines
}

func useHelmfile(t *testing.T) {
	t.Helper()
	testenv.Program(t, "helmfile")
	testenv.Program(t, "helm")
	for _, setting := range testenv.HelmEnv(t) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestHelmfileTreeAsksForEachThingOnce(t *testing.T) {
	enter(t, `
-- helmfile.yaml --
repositories:
- {name: a, url: "https://ci:hunter2@Charts.example:443/a/"}
- {name: reg, url: registry.example/charts, oci: true}
- {name: git, url: "git+https://git.example/r@charts?ref=v1&sshkey=hunter2"}
helmfiles:
- path: apps/*.yaml
- helmfile.yaml
- git::https://ci:hunter2@git.example/r.git@helmfile.yaml
releases:
- {name: one, chart: a/web, version: 1.10.0}
- {name: two, chart: a/db, version: ~2.1}
- {name: three, chart: a/db, version: ^3}
- {name: four, chart: reg/team/api, version: 1.0.0+b}
- {name: five, chart: "oci://registry.example/charts/team/api:2.0.0"}
- {name: six, chart: git/tool}
- {name: seven, chart: a/gone, version: 1.0.0, installed: false}
-- helmfile.lock --
dependencies:
- {name: db, repository: https://charts.example/a, version: 2.1.7}
-- apps/x.yaml --
repositories: [{name: b, url: https://charts.example/a}]
releases:
- {name: again, chart: b/web, version: 1.10.0}
- {name: local, chart: ../local}
-- local/Chart.yaml --
dependencies:
- {name: cache, repository: https://other.example, version: 4.x}
- {name: web, repository: "@b", version: v9.0.0}
- {name: self, repository: "file://."}
-- local/Chart.lock --
dependencies: [{name: cache, repository: https://other.example, version: 4.2.0}]
`)
	want := []string{
		"helmfile.yaml:2 https://charts.example/a",
		"helmfile.yaml:10 https://charts.example/a web 1.10.0",
		"helmfile.yaml:11 https://charts.example/a db 2.1.7",
		"helmfile.yaml:13 oci://registry.example/charts/team api 1.0.0+b",
		"helmfile.yaml:14 oci://registry.example/charts/team api 2.0.0",
		"local/Chart.yaml:2 https://other.example",
		"local/Chart.yaml:2 https://other.example cache 4.2.0",
		"local/Chart.yaml:3 https://charts.example/a web v9.0.0",
		"helmfile.yaml:8 uncached git::https://git.example/r.git@helmfile.yaml: it is a remote helmfile",
		"helmfile.yaml:4 uncached git+https://git.example/r@charts?ref=v1&sshkey=…: helm-git packs its charts on this machine",
		"helmfile.yaml:12 uncached db: its version, ^3, is a range, and no lock file settles it",
		"helmfile.yaml:15 uncached tool: helm-git packs its charts on this machine",
	}
	if diff := cmp.Diff(want, charts(t, ".", Options{})); diff != "" {
		t.Error(diff)
	}
}

func TestOneAliasForTwoURLsNamesBothFiles(t *testing.T) {
	enter(t, `
-- helmfile.d/1.yaml --
repositories: [{name: a, url: https://one.example}]
-- helmfile.d/2.yaml --
repositories: [{name: a, url: https://two.example}]
`)
	_, err := Read(".", Options{})
	for _, want := range []string{"1.yaml:1", "2.yaml:1", "https://one.example", "https://two.example"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to name %s", err, want)
		}
	}
}

func TestEmptyHelmfileEmptiesNoSet(t *testing.T) {
	enter(t, "-- helmfile.yaml --\n")
	if _, err := Read(".", Options{}); err == nil || !strings.Contains(err.Error(), "is empty") {
		t.Errorf("got %v", err)
	}
}

func TestManifestWinsOverHelmfile(t *testing.T) {
	enter(t, "-- larder.yaml --\nartifacts: []\n-- helmfile.yaml --\nreleases: []\n")
	for format, want := range map[string]string{"": Manifest, Helmfile: Helmfile} {
		if tree, _ := outline(t, ".", Options{Format: format}); tree.Format != want {
			t.Errorf("with format %q, read as %s", format, tree.Format)
		}
	}
}

// The same text is read directly as .yaml, and by helmfile as .yaml.gotmpl.
func TestLayersAndBasesMergeAsInHelmfile(t *testing.T) {
	useHelmfile(t)
	part := func(name string) string {
		return fmt.Sprintf("repositories: [{name: %[1]s, url: https://%[1]s.example}]\nreleases: [{name: %[1]s, chart: %[1]s/c, version: 1.0.0}]\n", name)
	}
	for _, text := range []string{
		"bases: [x.yaml, y.yaml]\n" + part("own"),
		part("early") + "---\n" + part("late") + "---\nhelmDefaults: {wait: true}\n",
		"bases: [x.yaml]\n---\n" + part("late"),
	} {
		enter(t, "-- x.yaml --\n"+part("x")+"-- y.yaml --\n"+part("y")+"-- s.yaml --\n"+text+"-- s.yaml.gotmpl --\n"+text)
		asked := func(path string) (what []string) {
			for _, line := range charts(t, path, Options{}) {
				what = append(what, strings.SplitN(line, " ", 2)[1])
			}
			return what
		}
		if diff := cmp.Diff(asked("s.yaml.gotmpl"), asked("s.yaml")); diff != "" || len(asked("s.yaml")) == 0 {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestTemplatedTreeIsBuiltForItsEnvironment(t *testing.T) {
	useHelmfile(t)
	enter(t, `
-- helmfile.yaml --
environments: {prod: {}}
---
helmfiles: [sub/app.yaml.gotmpl]
-- sub/app.yaml.gotmpl --
environments: {prod: {}}
---
repositories: [{name: a, url: "https://ci:hunter2@{{ .Environment.Name }}.example", username: ci, password: hunter2}]
releases: [{name: web, chart: a/web, version: "1.{{ add 1 1 }}.0"}]
`)
	want := []string{"sub/app.yaml.gotmpl https://prod.example", "sub/app.yaml.gotmpl https://prod.example web 1.2.0"}
	if diff := cmp.Diff(want, charts(t, ".", Options{HelmfileFlags: []string{"--environment=prod"}})); diff != "" {
		t.Error(diff)
	}
	t.Setenv("PATH", os.DevNull)
	if _, err := Read(".", Options{}); err == nil || !strings.Contains(err.Error(), "needs helmfile on PATH") {
		t.Errorf("without helmfile, got %v", err)
	}
}

func TestJenkinsInfraSample(t *testing.T) {
	dir := filepath.Join(testenv.Samples(t, "helm"), "helmfiles", "jenkins-infra", "clusters")
	w := newStateWalk()
	var releases, entries int
	for _, file := range stateFilesIn(dir) {
		s := w.load(file, newBatch(file).Locate(""))
		releases, entries = releases+len(s.releases), entries+len(s.repositories)
	}
	lines := charts(t, dir, Options{})
	indexes := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return !strings.HasPrefix(line[strings.LastIndexByte(line, ' ')+1:], "https://")
	})
	if got, want := []int{len(stateFilesIn(dir)), releases, entries, len(indexes)}, []int{4, 55, 18, 9}; !slices.Equal(got, want) {
		t.Errorf("files, releases, repository entries and URLs: got %v, want %v", got, want)
	}
	if all := strings.Join(lines, "\n"); strings.Contains(all, " uncached ") || !strings.Contains(all, "cert-manager v1.20.3") {
		t.Errorf("want every chart asked for, got:\n%s", all)
	}
	t.Logf("%d chart versions", len(lines)-len(indexes))
}
