package kube

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/larder-cache/larder/internal/diff"
	"github.com/larder-cache/larder/internal/testenv"
)

func wanted(group, version, kind, namespace, name string) diff.Object {
	return diff.Object{
		ID: diff.ID{Group: group, Kind: kind, Namespace: namespace, Name: name},
		Body: map[string]any{
			"apiVersion": strings.TrimPrefix(group+"/"+version, "/"), "kind": kind,
			"metadata": map[string]any{"name": name, "namespace": namespace},
		},
	}
}

func wantObjects(t *testing.T, objects []diff.Object, want ...string) {
	t.Helper()
	var got []string
	for _, o := range objects {
		got = append(got, o.Kind+"/"+o.Name)
	}
	slices.Sort(got)
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}

// furnished returns a namespace with a few objects, in which the reader may get and list all but Services.
func furnished(t *testing.T) (reader *Cluster, namespace string) {
	t.Helper()
	env := testenv.Kubernetes(t)
	namespace = env.Namespace(t)
	env.Apply(t, strings.ReplaceAll(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: read, namespace: NS},
 rules: [{apiGroups: ["*"], resources: [configmaps, secrets, roles, rolebindings, horizontalpodautoscalers], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: read, namespace: NS},
 roleRef: {kind: Role, name: read}, subjects: [{kind: User, name: reader}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS},
 rules: [{apiGroups: [""], resources: [namespaces], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS},
 roleRef: {kind: ClusterRole, name: NS}, subjects: [{kind: User, name: reader}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NS, labels: {app: web}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt, namespace: NS}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: owned, namespace: NS,
 ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u, controller: true}]}}
---
{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, metadata: {name: release, namespace: NS}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: NS},
 spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
`, "NS", namespace))
	return connect(t, env.ReaderKubeconfig), namespace
}

func TestCounterpartsTellAbsentFromUnknown(t *testing.T) {
	t.Parallel()
	reader, ns := furnished(t)
	objects := []diff.Object{
		wanted("", "v1", "ConfigMap", "", "a"),
		wanted("autoscaling", "v1", "HorizontalPodAutoscaler", ns, "web"),
		wanted(rbacGroup, "v1beta1", "Role", ns, "read"),
		wanted("", "v1", "Namespace", "stray", ns),
		wanted("", "v1", "Service", ns, "refused"),
		wanted("", "v1", "ConfigMap", ns, "absent"),
		wanted("", "v1", "ConfigMap", "not-yet", "a"),
		wanted("example.com", "v1", "Widget", "", "w"),
		wanted("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "", "widgets.example.com"),
	}
	objects[8].Body["spec"] = map[string]any{"group": "example.com", "scope": "Namespaced", "names": map[string]any{"kind": "Widget"}}
	live, corrected, err := reader.Counterparts(t.Context(), objects, ns)
	if err != nil {
		t.Fatal(err)
	}
	wantObjects(t, live.Objects, "ConfigMap/a", "HorizontalPodAutoscaler/web", "Namespace/"+ns, "Role/read")
	wantObjects(t, live.Context, "RoleBinding/read")
	if len(live.Unknown) != 2 || !strings.Contains(live.Unknown[objects[4].ID], "grant the verb get") {
		t.Errorf("got unknown %v, want the Service and the definition", live.Unknown)
	}
	for _, o := range live.Objects {
		if versionOf(o) != "v1" || !o.Live || !strings.Contains(fmt.Sprint(o.Body), "managedFields") {
			t.Errorf("got %v, want it live, at v1, with managedFields", o)
		}
	}
	for i, want := range map[int]string{0: ns, 3: "", 6: "not-yet", 7: ns} {
		if o := corrected[i]; o.Namespace != want || field(o, "metadata", "namespace") != want {
			t.Errorf("got %v, want it in %q", o, want)
		}
	}
	if d := cmp.Diff(wanted("", "v1", "ConfigMap", "", "a"), objects[0]); d != "" {
		t.Error("the input changed:", d)
	}
	if _, corrected, err = reader.Counterparts(t.Context(), objects[:1], ""); err != nil || corrected[0].Namespace != "default" {
		t.Errorf("got %v, %v, want the namespace default", corrected, err)
	}
}

func TestSelectListsWhatPeopleMade(t *testing.T) {
	t.Parallel()
	reader, ns := furnished(t)
	reader.pageSize = 1
	selected := func(s Selector) diff.Side {
		t.Helper()
		s.Namespace = ns
		side, err := reader.Select(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		return side
	}
	all := selected(Selector{})
	wantObjects(t, all.Objects, "ConfigMap/a", "HorizontalPodAutoscaler/web", "Role/read", "RoleBinding/read")
	if reason := all.Unknown[diff.ID{Kind: "Service", Namespace: ns}]; !strings.Contains(reason, "grant the verb list") {
		t.Errorf("got reason %q for Services, want a refusal", reason)
	}
	for id := range all.Unknown {
		if id.Namespace != ns || id.Kind == "Event" {
			t.Errorf("%v was asked for", id)
		}
	}
	wantObjects(t, selected(Selector{Kinds: []string{"CM", "configmaps"}}).Objects, "ConfigMap/a", "ConfigMap/kube-root-ca.crt", "ConfigMap/owned")
	wantObjects(t, selected(Selector{Labels: "app in (web)"}).Objects, "ConfigMap/a")
	wantObjects(t, selected(Selector{Name: "web", Kinds: []string{"hpa.autoscaling", "Secret"}}).Objects, "HorizontalPodAutoscaler/web")
	wantObjects(t, selected(Selector{Kinds: []string{"role"}}).Context, "RoleBinding/read")

	for text, s := range map[string]Selector{
		`no kind "cm.apps"`: {Kinds: []string{"cm.apps"}}, "label selector": {Labels: "a in ("}, "not a valid namespace": {Namespace: "a/b"},
	} {
		_, err := reader.Select(t.Context(), s)
		wantError(t, err, text)
	}
}

func TestBrokenGroupOrStray404IsUnknownAndSparesTheRest(t *testing.T) {
	t.Parallel()
	answers := map[string]string{
		"/apis":           `{"kind":"APIGroupList","groups":[{"name":"broken.example","versions":[{"version":"v1"}]}]}`,
		"/api/v1":         `{"kind":"APIResourceList","resources":[{"name":"nodes","kind":"Node"}]}`,
		"/api/v1/nodes/a": `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a"}}`,
	}
	c := impostor(t, func(w http.ResponseWriter, r *http.Request) {
		if answer, ok := answers[r.URL.Path]; ok {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, answer)
			return
		}
		http.NotFound(w, r)
	})
	objects := []diff.Object{wanted("", "v1", "Node", "", "a"), wanted("", "v1", "Node", "", "b"), wanted("broken.example", "v2", "Widget", "", "w")}
	live, _, err := c.Counterparts(t.Context(), objects, "team")
	if err != nil || len(live.Unknown) != 2 {
		t.Errorf("got %v, %v, want two unknown", live.Unknown, err)
	}
	wantObjects(t, live.Objects, "Node/a")
	live, err = c.Select(t.Context(), Selector{})
	if d := cmp.Diff([]diff.ID{{Group: "broken.example"}}, slices.Collect(maps.Keys(live.Unknown))); err != nil || d != "" {
		t.Error(err, d)
	}
}

func TestNoClusterIsAnErrorNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	for text, handler := range map[string]http.HandlerFunc{
		"refused the credentials": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"not a Kubernetes":        func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"discover /apis":          http.NotFound,
	} {
		c := impostor(t, handler)
		_, err := c.Select(t.Context(), Selector{})
		wantError(t, err, text)
		_, _, err = c.Counterparts(t.Context(), []diff.Object{wanted("", "v1", "Node", "", "a")}, "team")
		wantError(t, err, text)
	}
}

func TestDefinitionInTheClusterGivesScopeAndDefaults(t *testing.T) {
	t.Parallel()
	env := testenv.Kubernetes(t)
	group := env.Namespace(t) + ".example"
	env.Apply(t, strings.ReplaceAll(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.GROUP},
 spec: {group: GROUP, scope: Cluster, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
   size: {type: integer, default: 1}, mode: {type: string, default: slow},
   tls: {type: object, default: {ca: own}, properties: {ca: {type: string}, days: {type: integer, default: 90}}},
   parts: {type: array, items: {type: object, properties: {id: {type: string}, weight: {type: integer, default: 5}}}}}}}}}}]}}
`, "GROUP", group))
	gadget := func(spec string) []diff.Object {
		objects, err := diff.Parse("gadget", fmt.Appendf(nil, "---\n{apiVersion: %s/v1, kind: Gadget, metadata: {name: g}, spec: {%s}}", group, spec), "web")
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	c := connect(t, env.Kubeconfig)
	gadgets := c.client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "gadgets"})
	made := &unstructured.Unstructured{Object: moved(gadget("mode: fast, parts: [{id: a}]")[0], "").Body}
	// The server serves a kind a moment after it is defined. Helm 3 creates an object thus, and so comes to own its defaults.
	var live diff.Side
	var bundle []diff.Object
	err := wait.PollUntilContextCancel(t.Context(), 20*time.Millisecond, true, func(ctx context.Context) (done bool, err error) {
		if _, err = gadgets.Create(ctx, made, metav1.CreateOptions{FieldManager: "helm"}); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) {
			return false, err
		}
		live, bundle, err = c.Counterparts(ctx, gadget("parts: [{id: a}]"), "")
		return len(live.Objects) > 0, err
	})
	if err != nil {
		t.Fatal(err)
	}
	changes := diff.Compare(live, diff.Side{Objects: bundle})
	if len(changes) != 1 || changes[0].Namespace != "" || !cmp.Equal(changes[0].Fields, []diff.Field{{Path: "spec.mode", From: "fast"}}) {
		t.Errorf("got %+v, want only spec.mode removed, in no namespace", changes)
	}
}
