package testenv

import (
	"crypto/rand"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Apply creates or updates the objects in manifests, as the user who may do anything.
func (c *Cluster) Apply(t testing.TB, manifests string) {
	t.Helper()
	c.kubectl(t, manifests, "apply", "--validate=false", "--openapi-patch=false", "--filename=-")
}

// Delete removes the objects in manifests, which must exist. It does not wait for finalizers.
func (c *Cluster) Delete(t testing.TB, manifests string) {
	t.Helper()
	c.kubectl(t, manifests, "delete", "--wait=false", "--filename=-")
}

// Namespace creates a namespace that no other test uses, and returns its name.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text()[:12])
	c.kubectl(t, "", "create", "namespace", name)
	return name
}

func (c *Cluster) kubectl(t testing.TB, input string, args ...string) {
	t.Helper()
	flags := []string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(filepath.Dir(c.Kubeconfig), "kubectl")}
	cmd := exec.Command(Program(t, "kubectl"), append(flags, args...)...) // Not t.Context, which has ended in a cleanup.
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("kubectl %s: %v\n%s", args[0], err, output)
	}
}
