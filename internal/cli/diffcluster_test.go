package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/internal/diff"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestComparingWithAClusterThatCanOnlyBeRead(t *testing.T) {
	t.Parallel()
	cluster, origin, dir, data := testenv.Kubernetes(t), testenv.NewOrigin(t), t.TempDir(), t.TempDir()
	a, b, kubeconfig := cluster.Namespace(t), cluster.Namespace(t), cluster.ReaderKubeconfig
	tool := func(program string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(testenv.HelmEnv(t), "KUBECONFIG="+cluster.Kubeconfig)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s %q: %v\n%s", program, args, err, out)
		}
	}
	// compare returns an exit status, and a line for each object and field that differs.
	compare := func(args ...string) (lines []string) {
		t.Helper()
		var stdout, stderr bytes.Buffer
		status := Run(t.Context(), append(args, "--json", "--data", data, "--kubeconfig", kubeconfig), &stdout, &stderr)
		var result struct{ Objects []diff.Change }
		if err := json.Unmarshal(stdout.Bytes(), &result); err != nil {
			t.Fatalf("larder %q exited with %d: %s", args, status, &stderr)
		}
		lines = append(lines, fmt.Sprint("exit ", status))
		for _, c := range result.Objects {
			lines = append(lines, fmt.Sprint(c.Action, " ", c.Kind))
			if c.Action == diff.Removed {
				lines = append(lines, "from "+c.Namespace)
			}
			for _, f := range c.Fields {
				if c.Action == diff.Changed {
					lines = append(lines, fmt.Sprint(f.Path, ": ", f.From, " -> ", f.To))
				}
			}
		}
		return lines
	}
	want := func(got []string, lines ...string) {
		t.Helper()
		if diff := cmp.Diff(lines, got); diff != "" {
			t.Error(diff)
		}
	}

	var helm string
	for _, helm = range testenv.Helms(t) {
		break // internal/diff tries each of them.
	}
	tool(helm, "create", "web")
	tool(helm, "package", "web")
	archive, err := os.ReadFile(filepath.Join(dir, "web-0.1.0.tgz"))
	noError(t, err)
	origin.Serve("/index.yaml", fmt.Appendf(nil, "entries: {web: [{name: web, version: 0.1.0, urls: [%q]}]}", origin.Serve("/web.tgz", archive)))
	manifest := filepath.Join(dir, "larder.yaml")
	noError(t, os.WriteFile(manifest, fmt.Appendf(nil, "set: prod\nartifacts: [{repo: %q, chart: web, version: 0.1.0, namespace: %s}]", origin.URL, a), 0o600))
	if Run(t.Context(), []string{"ensure", manifest, "--data", data}, new(bytes.Buffer), new(bytes.Buffer)) != exitDone {
		t.Fatal("ensure failed")
	}
	for _, namespace := range []string{a, b} {
		tool(helm, "install", "web", "web-0.1.0.tgz", "--namespace", namespace)
	}

	want(compare("plan", manifest, "--cluster"), "exit 2", "unknown Pod", "unknown Service", "unknown ServiceAccount", "unknown Deployment")
	cluster.Apply(t, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s},
 rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: User, name: reader}]}`, a))
	for range 100 { // The API server learns of a binding a moment after storing it.
		if compare("plan", manifest, "--cluster")[0] != "exit 2" {
			break
		}
	}
	want(compare("plan", manifest, "--cluster"), "exit 0")
	want(compare("diff", "cluster:test/"+a, "cluster:test/"+b), "exit 0")

	tool(testenv.Program(t, "kubectl"), "scale", "deployment/web", "--replicas=3", "--namespace", a)
	edited := []string{"exit 1", "change Deployment", "spec.replicas: 3 -> 1"}
	want(compare("plan", manifest, "--cluster"), edited...)
	want(compare("diff", "cluster:/"+a, "cluster:test/"+b), edited...)
	want(compare("diff", "cluster:test/"+a, "set:prod"), edited...)
	want(compare("diff", "cluster:test/"+a, "cluster:test/"+b, "--kind", "svc"), "exit 0")

	// The ConfigMaps of a manifest come from the operand's context, though none is current.
	tool(testenv.Program(t, "kubectl"), "create", "configmap", "tenant", "--from-literal=values.yaml=replicaCount: 3", "--namespace", a)
	noError(t, os.WriteFile(manifest, fmt.Appendf(nil,
		"artifacts: [{repo: %q, chart: web, version: 0.1.0, namespace: %s, valuesFileSources: [{name: tenant}]}]", origin.URL, a), 0o600))
	text, err := os.ReadFile(kubeconfig)
	noError(t, err)
	kubeconfig = filepath.Join(dir, "kubeconfig")
	noError(t, os.WriteFile(kubeconfig, bytes.Replace(text, []byte("current-context: test"), nil, 1), 0o600))
	want(compare("diff", "cluster:test", manifest), "exit 0")
	want(compare("diff", "cluster:test/"+a, "cluster:test/"+b, "--kind", "cm"), "exit 1", "remove ConfigMap", "from "+a)

	want(compare("diff", "cluster:test/not-yet", filepath.Join(dir, "web-0.1.0.tgz")), "exit 1", "add Service", "add ServiceAccount", "add Deployment")
}
