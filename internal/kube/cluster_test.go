package kube

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func connect(t *testing.T, kubeconfig string) *Cluster {
	t.Helper()
	c, err := Connect(kubeconfig, "")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func writeKubeconfig(t *testing.T, server string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	text := fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server)
	if err := os.WriteFile(path, []byte("---\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// impostor stands where an API server should, for faults that a real one does not show on demand.
func impostor(t *testing.T, handler http.HandlerFunc) *Cluster {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, writeKubeconfig(t, server.URL))
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, ErrNotFound) {
		t.Fatalf("got error %v, want one with %q that is not ErrNotFound", err, text)
	}
}

func TestConnectNeverGuessesACluster(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	_, err := Connect("", "")
	wantError(t, err, "no Kubernetes cluster is configured")
	_, err = Connect(writeKubeconfig(t, ""), "")
	wantError(t, err, "")

	t.Setenv("KUBECONFIG", writeKubeconfig(t, "https://cluster.example"))
	if got := connect(t, "").config.Host; got != "https://cluster.example" {
		t.Errorf("got host %s, want the one in KUBECONFIG", got)
	}
	_, err = Connect("", "staging")
	wantError(t, err, "staging")
	_, err = Connect(filepath.Join(t.TempDir(), "mistyped"), "")
	wantError(t, err, "mistyped")
}

func TestConfigMapGivesEveryEntryOrTheCause(t *testing.T) {
	t.Parallel()
	env := testenv.Kubernetes(t)
	ns, admin := env.Namespace(t), connect(t, env.Kubeconfig)
	env.Apply(t, configMap(ns, "values", "é")+"binaryData: {raw: /wA=}\n")
	got, err := admin.ConfigMap(t.Context(), ns, "values")
	if diff := cmp.Diff(map[string][]byte{"key": []byte("é"), "raw": {0xff, 0}}, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	for _, namespace := range []string{ns, "absent"} {
		if _, err := admin.ConfigMap(t.Context(), namespace, "absent"); !errors.Is(err, ErrNotFound) {
			t.Errorf("in %s: got %v, want ErrNotFound", namespace, err)
		}
	}
	_, err = connect(t, env.ReaderKubeconfig).ConfigMap(t.Context(), ns, "values")
	wantError(t, err, "grant the verb get")
	_, err = admin.ConfigMap(t.Context(), ns, "My Values")
	wantError(t, err, "not a valid name")
	_, err = admin.Follow(t.Context()).ConfigMap(t.Context(), "", "values")
	wantError(t, err, "not a valid namespace")
}

func TestStray404IsNotAbsence(t *testing.T) {
	t.Parallel()
	c := impostor(t, http.NotFound)
	_, err := c.ConfigMap(t.Context(), "team", "values")
	wantError(t, err, "ConfigMap team/values")
	_, err = c.Follow(t.Context()).ConfigMap(t.Context(), "team", "values")
	wantError(t, err, "ConfigMap team/values")
}

func TestWaitForAMuteServerEnds(t *testing.T) {
	t.Parallel()
	c := impostor(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c.patience = 50 * time.Millisecond
	_, err := c.ConfigMap(t.Context(), "team", "values")
	wantError(t, err, "no answer in time")
	_, err = c.Follow(t.Context()).ConfigMap(t.Context(), "team", "values")
	wantError(t, err, "no answer in time")
}
