package testenv

import (
	"os/exec"
	"strings"
	"testing"
)

func TestClusterKeepsObjectsAndRightsOverARestart(t *testing.T) {
	t.Parallel()
	program, c := Program(t, "kubectl"), PrivateKubernetes(t)
	expect := func(want, kubeconfig, args string) {
		t.Helper()
		flags := []string{"--kubeconfig", kubeconfig, "--cache-dir", t.TempDir()}
		if output, _ := exec.CommandContext(t.Context(), program, append(flags, strings.Fields(args)...)...).CombinedOutput(); !strings.Contains(string(output), want) {
			t.Fatalf("kubectl %s: got %s, want %q", args, output, want)
		}
	}
	expect("created", c.Kubeconfig, "create namespace kept")
	expect(`User "reader" cannot get`, c.ReaderKubeconfig, "get namespace kept")
	expect("created", c.Kubeconfig, "create clusterrolebinding reader --clusterrole=cluster-admin --user=reader")
	c.Stop()
	expect("refused", c.Kubeconfig, "get --raw /readyz")
	c.Restart(t)
	expect("Active", c.ReaderKubeconfig, "get namespace kept")
}
