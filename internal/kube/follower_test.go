package kube

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larder-cache/larder/internal/testenv"
)

func configMap(namespace, name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: %s, name: %s}\ndata: {key: %q}\n", namespace, name, value)
}

// grant gives the reader verbs on the ConfigMap "values" alone.
func grant(namespace, verbs string) string {
	return fmt.Sprintf(`---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: %[1]s, name: reader}
rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [values], verbs: [%[2]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: %[1]s, name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: User, name: reader}]
`, namespace, verbs)
}

// await returns once the state of the ConfigMap "values" contains want. It looks again only when Changed is signalled.
func await(t *testing.T, f *Follower, namespace, want string) {
	t.Helper()
	for timeout := time.After(30 * time.Second); ; {
		content, err := f.ConfigMap(t.Context(), namespace, "values")
		state := fmt.Sprintf("key=%s absent=%t broken=%t error=%v", content["key"], errors.Is(err, ErrNotFound), f.Err() != nil, err)
		if strings.Contains(state, want) {
			return
		}
		select {
		case <-f.Changed():
		case <-timeout:
			t.Fatalf("got %s (%v), want %s", state, f.Err(), want)
		}
	}
}

func TestFollowerSeesAConfigMapComeChangeAndGo(t *testing.T) {
	t.Parallel()
	env := testenv.Kubernetes(t)
	ns := env.Namespace(t)
	env.Apply(t, grant(ns, "get, list, watch")+configMap(ns, "other", "unrelated"))
	f := connect(t, env.ReaderKubeconfig).Follow(t.Context())
	await(t, f, ns, "absent=true broken=false")
	for _, value := range []string{"one", "two"} {
		env.Apply(t, configMap(ns, "values", value))
		await(t, f, ns, "key="+value)
	}
	env.Delete(t, configMap(ns, "values", ""))
	await(t, f, ns, "absent=true broken=false")

	_, err := f.ConfigMap(t.Context(), ns, "other")
	wantError(t, err, "grant the verbs get, list and watch")
	wantError(t, f.Err(), ns+"/other")
	<-f.Changed()
	f.Forget(func(_, name string) bool { return name == "values" })
	if f.Err() != nil || len(f.Changed()) != 1 {
		t.Errorf("after Forget: got error %v and %d signals, want none and 1", f.Err(), len(f.Changed()))
	}
}

func TestFollowerGivesNoContentOnceRefused(t *testing.T) {
	t.Parallel()
	env := testenv.Kubernetes(t)
	ns, c := env.Namespace(t), connect(t, env.ReaderKubeconfig)
	c.renewal = time.Second
	env.Apply(t, grant(ns, "get, list, watch")+configMap(ns, "values", "one"))
	f := c.Follow(t.Context())
	await(t, f, ns, "key=one")
	env.Apply(t, grant(ns, "get, list"))
	await(t, f, ns, "grant the verbs get, list and watch")
	env.Apply(t, grant(ns, "get, list, watch"))
	await(t, f, ns, "key=one absent=false broken=false")
}

func TestFollowerSurvivesARestart(t *testing.T) {
	t.Parallel()
	env := testenv.PrivateKubernetes(t)
	ns := env.Namespace(t)
	env.Apply(t, grant(ns, "get, list, watch")+configMap(ns, "values", "before"))
	f := connect(t, env.ReaderKubeconfig).Follow(t.Context())
	await(t, f, ns, "key=before absent=false broken=false")
	env.Stop()
	await(t, f, ns, "key=before absent=false broken=true")
	env.Restart(t)
	env.Apply(t, configMap(ns, "values", "after"))
	await(t, f, ns, "key=after absent=false broken=false")
}

// scripted lists a ConfigMap with each of values in turn, the last for ever, and leaves watches to the function.
func scripted(t *testing.T, values []string, watch http.HandlerFunc) *Cluster {
	t.Helper()
	var lists atomic.Int64
	return impostor(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Has("watch") {
			watch(w, r)
			return
		}
		value := values[min(int(lists.Add(1)), len(values))-1]
		fmt.Fprintf(w, `{"apiVersion":"v1","kind":"ConfigMapList","items":[{"data":{"key":%q}}]}`, value)
	})
}

func TestExpiredVersionIsNeitherAFaultNorAChange(t *testing.T) {
	t.Parallel()
	watches := make(chan struct{})
	f := scripted(t, []string{"same"}, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
		_ = http.NewResponseController(w).Flush()
		select {
		case watches <- struct{}{}:
		case <-t.Context().Done():
		}
	}).Follow(t.Context())
	await(t, f, "team", "key=same")
	for range 3 {
		<-watches
	}
	if f.Err() != nil || len(f.Changed()) != 0 {
		t.Errorf("got error %v and %d signals, want neither", f.Err(), len(f.Changed()))
	}
}

func TestFollowerLeavesASilentConnection(t *testing.T) {
	t.Parallel()
	c := scripted(t, []string{"before", "after"}, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	c.patience, c.renewal = time.Second, time.Second
	await(t, c.Follow(t.Context()), "team", "key=after")
}
