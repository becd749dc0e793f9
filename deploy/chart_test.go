//go:build linux

package deploy

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/larder-cache/larder/internal/testenv"
)

const (
	embeddedValues = "chart/ci/embedded-values.yaml"
	replicasValues = "chart/ci/replicas-values.yaml"
	kubeVersion    = "--kube-version=1.30.0" // the oldest that the chart admits
)

// helm returns a shell for helm, and the newest there is.
func helm(t *testing.T) (shell, string) {
	t.Helper()
	helms := testenv.Helms(t)
	return shell{env: testenv.HelmEnv(t)}, helms[slices.Max(slices.Collect(maps.Keys(helms)))]
}

func render(t *testing.T, values string, flags ...string) string {
	t.Helper()
	in, program := helm(t)
	return in.run(t, program, append([]string{"template", "cache", "chart", kubeVersion, "--values", values}, flags...)...)
}

// objects decodes the manifests of one kind.
func objects[Object any](t *testing.T, manifests, kind string) []Object {
	t.Helper()
	var found []Object
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return found
		}
		var head struct{ Kind string }
		check(t, errors.Join(err, node.Decode(&head)))
		if head.Kind == kind {
			found = append(found, *new(Object))
			check(t, node.Decode(&found[len(found)-1]))
		}
	}
}

func TestChartLints(t *testing.T) {
	t.Parallel()
	in, _ := helm(t)
	for _, program := range testenv.Helms(t) {
		for _, values := range []string{embeddedValues, replicasValues} {
			in.run(t, program, "lint", "--strict", "chart", kubeVersion, "--values", values)
		}
	}
}

func TestChartRefusesWhatCouldNotWork(t *testing.T) {
	t.Parallel()
	in, program := helm(t)
	for set, why := range map[string]string{
		"image.repository=":               "no image is published",
		"image.tag=":                      "image.tag or image.digest",
		"adminToken.name=":                "adminToken.name",
		"replicas=2,database.name=larder": "must share Postgres and a bucket",
		"replicas=2,storage=s3://bucket":  "must share Postgres and a bucket",
		"ingress.enabled=true":            "ingress.host",
		"storage=file:///blobs":           "storage",
		"settings.admin-token=secret":     "admin-token",
		"env.LARDER_DATABASE=secret":      "LARDER_DATABASE",
		"replicaCount=2":                  "replicaCount",
	} {
		in.refuse(t, why, program, "template", "chart", kubeVersion, "--values", embeddedValues, "--set", set)
	}
}

func TestChartKeepsAVolumeUnlessBothStoresAreElsewhere(t *testing.T) {
	t.Parallel()
	for set, want := range map[string]bool{"database.name=larder": true, "storage=s3://b": true, "database.name=larder,storage=s3://b": false} {
		manifests := render(t, embeddedValues, "--set", set)
		for _, sign := range []string{"kind: PersistentVolumeClaim", "claimName:", "type: Recreate"} {
			if got := strings.Contains(manifests, sign); got != want {
				t.Errorf("with %s, has %q: %t, want %t", set, sign, got, want)
			}
		}
	}
}

func TestServiceMonitorFindsOnlyTheMetricsPort(t *testing.T) {
	t.Parallel()
	manifests := render(t, replicasValues)
	monitor := objects[struct {
		Spec struct {
			JobLabel string `yaml:"jobLabel"`
			Selector struct {
				Labels map[string]string `yaml:"matchLabels"`
			}
			Endpoints []struct{ Port string }
		}
	}](t, manifests, "ServiceMonitor")[0].Spec

	var targets []string
	for _, service := range objects[struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct{ Ports []struct{ Name string } }
	}](t, manifests, "Service") {
		labels := maps.Clone(service.Metadata.Labels)
		if maps.Copy(labels, monitor.Selector.Labels); maps.Equal(labels, service.Metadata.Labels) {
			for _, port := range service.Spec.Ports {
				targets = append(targets, labels[monitor.JobLabel]+":"+port.Name)
			}
		}
	}
	if want := []string{"larder:" + monitor.Endpoints[0].Port}; !slices.Equal(targets, want) {
		t.Errorf("the jobs and ports selected are %q, want %q", targets, want)
	}
}

// anyServiceMonitor lets the API server take a ServiceMonitor. It does not check one's spec.
const anyServiceMonitor = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: servicemonitors, kind: ServiceMonitor}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

func TestRestrictedNamespaceAdmitsTheChart(t *testing.T) {
	t.Parallel()
	cluster := testenv.Kubernetes(t)
	namespace := cluster.Namespace(t)
	in := shell{env: []string{"KUBECONFIG=" + cluster.Kubeconfig, "KUBECACHEDIR=" + t.TempDir()}}
	cluster.Apply(t, anyServiceMonitor)
	in.run(t, "kubectl", "wait", "--for=condition=Established", "crd/servicemonitors.monitoring.coreos.com")
	// The level is enforced only on pods. A Deployment that would break it draws a warning.
	in.run(t, "kubectl", "label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
	dryRun := func(values string, flags ...string) []string {
		manifests := write(t, render(t, values, append(flags, "--namespace", namespace)...))
		return []string{"create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename", manifests}
	}

	in.refuse(t, `violate PodSecurity "restricted`, "kubectl", dryRun(embeddedValues, "--set", "podSecurityContext.runAsUser=0")...)
	for _, values := range []string{embeddedValues, replicasValues, write(t, block(t, "Kubernetes", "yaml"))} {
		in.run(t, "kubectl", dryRun(values)...)
	}
}
