//go:build unix

package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// publish serves text at path, and returns its hash.
func (g *guide) publish(path, text string) string {
	g.origin.Serve(path, []byte(text))
	return digest.Of([]byte(text)).String()
}

// publishRedis makes those the versions of redis in the repository /stable.
func (g *guide) publishRedis(versions ...string) {
	index := []byte("apiVersion: v1\nentries:\n  redis:\n")
	for _, version := range versions {
		file := "redis-" + version + ".tgz"
		hash := g.publish("stable/"+file, string(testenv.Chart(g.t, "redis", version)))
		index = fmt.Appendf(index, "  - {apiVersion: v2, name: redis, version: %s, digest: %q, urls: [%s]}\n", version, hash, file)
	}
	g.origin.Serve("stable/index.yaml", index)
}

func (g *guide) writeFleetTree(dir string) {
	g.publish("firefox-140.pkg", "firefox")
	g.write(dir+"/default.yml", "org_settings: {}\n")
	g.write(dir+"/lib/firefox.yml", "url: https://vendor.example/firefox-140.pkg\n")
	g.write(dir+"/teams/laptops.yml", "name: Laptops\nsoftware:\n  packages:\n    - path: ../lib/firefox.yml\n")
}

var cacheNamespace sync.Mutex

// applyInCache puts a ConfigMap in the namespace "cache", which two pages name.
func applyInCache(t *testing.T, cluster *testenv.Cluster, metadata, data string) {
	cacheNamespace.Lock()
	defer cacheNamespace.Unlock()
	cluster.Apply(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: cache}\n---\n"+
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: cache, "+metadata+"}\ndata: {"+data+"}\n")
}

func TestGuideInTheREADME(t *testing.T) {
	g := follow(t, "README.md", "Use it")
	g.swap("9f2c…", g.publish("editor-4.2.pkg", "the editor"))
	g.publish("latest/agent.msi", "the agent")

	g.saveManifest()
	g.run("larder ensure --dry-run", 0, "2 fetched", "not moved")
	g.run("larder ensure", 0, "1 revalidated, 1 hit", "moved to revision 1")
	g.run("larder pull", 0, "2 written")
	g.shell("cat out/editor-4.2.pkg out/agent.msi", 0, "^the editorthe agent")

	g.swap("=…", "="+guideAdminToken)
	g.swap(":8256", "127.0.0.1:0")
	g.setenv("LARDER_ALLOW_NET=127.0.0.1") // for the vendor
	g.swap("http://cache.example:8256", g.start(g.next("sh", "LARDER_ADMIN_TOKEN="), listeningAt)[1])
	g.run("LARDER_TOKEN=", 0, "stays at revision 1")
	if n := g.origin.Downloads(); n != 2 {
		t.Errorf("the vendor sent %d files, want each of the two once", n)
	}
}

// A workflow is what the tests read of one for GitHub Actions.
type workflow struct {
	Jobs map[string]struct {
		Steps []struct {
			Run string
			Env map[string]string
		}
	}
}

func TestGuideToFleet(t *testing.T) {
	g := follow(t, "docs/fleet.md", "")
	g.useServer()
	g.writeFleetTree(".")
	runner := t.TempDir()
	g.swap("/tmp/fleet", filepath.Join(runner, "fleet"))
	g.setenv("RUNNER_TEMP=" + runner)

	g.run("larder rewrite", 0, "Set prod/Laptops moved to revision 1")
	g.shell(g.next("sh", "cd ")+"\ncat lib/firefox.yml", 0, `^url: http://\S+/d/\S+/firefox-140.pkg$`, "^hash_sha256: ")
	g.swap("${{ secrets.LARDER_PREVIEW_TOKEN }}", g.run("larder token create fleet-preview", 0))
	g.swap("${{ secrets.LARDER_DEPLOY_TOKEN }}", g.run("larder token create fleet-deploy", 0))
	var w workflow
	noError(t, yaml.Unmarshal([]byte(g.next("yaml", "name: Fleet")), &w))

	g.run("larder pin .", 0, "^pinned +firefox")
	g.run("larder pin . --check", 0)
	newer := g.publish("firefox-140.pkg", "a newer firefox")
	g.run("larder pin . --update", 0, "^updated +firefox .* -> "+newer)
	g.write("build/in-house-2.1.pkg", "ours")
	g.write("teams/servers.yml", "name: Servers\nsoftware:\n  packages:\n    - hash_sha256: "+g.run("larder put", 0)+"\n")

	// Of the workflow, Larder's own steps run, each with only the token that it is given.
	for _, job := range [][2]string{{"preview", "set prod/Laptops was not moved"}, {"apply", "Set prod/Laptops moved to revision 2"}} {
		var script []string
		for _, step := range w.Jobs[job[0]].Steps {
			if strings.HasPrefix(step.Run, "larder ") {
				script = append(script, "LARDER_TOKEN="+step.Env["LARDER_TOKEN"]+" "+step.Run)
			}
		}
		g.shell(strings.Join(script, " && "), 0, job[1])
	}
	g.shell(`cat "$RUNNER_TEMP"/fleet/teams/servers.yml`, 0, `url: http://\S+/in-house-2.1.pkg$`)
}

func TestGuideToHelm(t *testing.T) {
	g := follow(t, "docs/helm.md", "")
	testenv.Program(t, "helm")
	g.useServer()
	g.publishRedis("18.1.0", "19.0.0")
	g.run("larder repo add", 0, "helm repo add stable .* --password")
	g.run("helm repo add stable", 0)
	g.shell("helm template stable/redis", 0, `version: "19.0.0"`)

	registry, ingress := testenv.NewRegistry(t), testenv.Chart(t, "ingress", "4.11.2")
	registry.Push(t, "charts/ingress", "4.11.2", ingress, nil)
	g.swap("registry.example", registry.Host)
	g.swap("77ab…", digest.Of(ingress).String())
	g.saveManifest()
	g.shell("larder ensure", 0, "Set production moved to revision 1")
	g.origin.Stop()
	registry.Stop()
	g.run("helm repo add production", 0)
	g.shell("helm template production/redis && helm template production/ingress", 0, `version: "18.1.0"`, `version: "4.11.2"`)
}

func TestGuideToHelmfile(t *testing.T) {
	g := follow(t, "docs/helmfile.md", "")
	g.publishRedis("18.1.0")
	g.write("helmfile.yaml", `environments: {production: {}}
---
repositories: [{name: stable, url: "https://charts.example/stable"}]
releases: [{name: store, chart: stable/redis, version: 18.1.0}]
`)
	g.run("larder ensure", 0, "Set production moved to revision 1")

	testenv.Program(t, "helm")
	testenv.Program(t, "helmfile")
	g.useCluster("production")
	g.origin.Stop()
	g.run("larder helmfile", 0, "STATUS: deployed")
	g.shell("kubectl get configmap store-redis -o yaml", 0, "version: 18.1.0")
}

func TestGuideToLocking(t *testing.T) {
	g := follow(t, "docs/lock.md", "")
	index := testenv.NewPythonIndex(t, g.origin)
	index.Add("pulpcore", "3.0.1")
	index.Add("pulp-file", "0.1.0", "pulpcore>=3.0")
	g.publishRedis("18.1.0")
	g.publish("latest/agent.deb", "the agent")

	g.saveManifest()
	g.run("larder lock", 0, "^locked +pulpcore +3.0.1$", "written, with 4 artifacts")
	index.Add("pulpcore", "3.0.2")
	index.Add("pulp-file", "0.2.0", "pulpcore>=3.0")
	index.Add("pulp-file", "0.3.0", "pulpcore>=3.1")
	g.publishRedis("18.1.0", "18.1.1", "19.0.0")
	g.run("larder lock --upgrade ", 0, "^moved +pulp-file +0.1.0 -> 0.2.0$", "^kept +redis")
	g.run("larder lock --upgrade-all", 0, "^moved +redis +18.1.0 -> 18.1.1$", "^kept +pulpcore")
	g.origin.Stop()
	g.run("larder lock --check", 0, "fits")
	g.run("larder ensure", 0, "4 hit", "4 written")

	testenv.Program(t, "pip")
	g.setenv("PIP_TARGET="+t.TempDir(), "PIP_CONFIG_FILE=/dev/null", "PIP_DISABLE_PIP_VERSION_CHECK=1")
	g.run("pip install", 0, "Successfully installed pulp.file-0.2.0 pulpcore-3.0.1")
}

func TestGuideToRendering(t *testing.T) {
	g := follow(t, "docs/render.md", "")
	cluster, _ := g.useCluster("production")
	applyInCache(t, cluster, "name: tenant-values", `values.yaml: "tenant: blue"`)
	g.useServer()
	g.publishRedis("18.1.0", "18.1.1", "19.0.0")
	g.write("values/production.yaml", "tier: gold\n")
	g.swap("77ab…", g.publish("common.yaml", "region: north\n"))
	const rendered = `version: "18.1.1"\n.*north.*count\\":3.*blue.*gold`

	g.saveManifest()
	g.run("larder render", 0, rendered)
	g.run("larder render --out", 0)
	g.shell("cat manifests/redis.yaml", 0, rendered)
	g.run("larder render --only", 0, "^tenant: blue .*tenant-values", "^tier: gold .*values/production.yaml")
	g.start(g.next("sh", "larder render --watch"), "configmap/redis-redis serverside-applied")
	g.run("larder render --publish", 0, "Set production-rendered moved to revision 1")
	testenv.Program(t, "curl")
	g.run("curl", 0, rendered)
}

func TestGuideToPlanAndDiff(t *testing.T) {
	g := follow(t, "docs/diff.md", "")
	g.useServer()
	g.writeFleetTree("fleet-gitops")
	g.run("larder plan fleet-gitops", 1, "Set prod/Laptops, which is new", `^\+ firefox  \(to be downloaded\)$`)

	// The contexts are all one cluster, which runs the sixth of seven renderings.
	cluster, namespace := g.useCluster("staging", "prod", "a", "c")
	applyInCache(t, cluster, "name: settings, labels: {app: redis}", "")
	g.publishRedis("18.1.0", "19.0.0")
	g.shell(g.localized("larder repo add stable https://charts.example/stable"), 0)
	for revision := 1; revision <= 7; revision++ {
		g.write("larder.yaml", fmt.Sprintf("set: production\nartifacts:\n"+
			"  - {repo: https://charts.example/stable, chart: redis, version: 18.1.0, namespace: %s, values: {edit: %d}}\n", namespace, revision))
		if g.shell("larder render --publish --out manifests", 0); revision == 6 {
			g.shell("kubectl apply --server-side -f manifests", 0)
		}
	}
	const sixthToSeventh = `(?s)edit\\?":6.*edit\\?":7.*1 changed\.$`
	g.run("larder plan --cluster", 1, sixthToSeventh)
	g.run("larder diff cluster:prod", 1, sixthToSeventh)
	g.run("larder diff cluster:a", 0, "No difference")
	g.run("larder diff chart:", 1, `(?s)18\.1\.0.*19\.0\.0`)
	g.run("larder diff set:", 1, sixthToSeventh)
}

func TestGuideToMonitoring(t *testing.T) {
	g := follow(t, "docs/monitoring.md", "")
	hash := g.publish("editor-4.2.pkg", "the editor")
	g.write("larder.yaml", "set: workstations\nartifacts:\n  - url: https://vendor.example/editor-4.2.pkg\n")
	g.shell("larder ensure", 0)
	g.run("larder status", 0, `^blobs +1 \(10 B\)$`)
	g.run("larder why", 0, "^sha256 +"+hash, `^workstations +1 \(current\)`)
}
