package testenv

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// Cluster is a real Kubernetes API server over etcd. No controller runs, so no pod starts and no namespace finishes going.
type Cluster struct {
	// Kubeconfig is the path of a file for a user who may do anything. Its context is "test".
	Kubeconfig string
	// ReaderKubeconfig is the same for the user "reader", who has no rights until a test binds some.
	ReaderKubeconfig string

	apiserver daemon
	address   string
	etcd, api *exec.Cmd // the processes last started
}

var sharedCluster = sync.OnceValues(startCluster)

// Kubernetes returns the cluster that the tests of this binary share, so each should keep to a namespace of its own.
func Kubernetes(t testing.TB) *Cluster {
	t.Helper()
	c, err := sharedCluster()
	need(t, err)
	return c
}

// PrivateKubernetes returns a cluster that ends with the test, which may stop and restart it.
func PrivateKubernetes(t testing.TB) *PrivateCluster {
	t.Helper()
	c, err := startCluster()
	need(t, err)
	t.Cleanup(func() { _, _ = c.api.Process.Kill(), c.etcd.Process.Kill() }) // Either may have ended.
	return &PrivateCluster{c}
}

// PrivateCluster is a Cluster that no other test uses.
type PrivateCluster struct{ *Cluster }

// Stop kills the API server, and returns once its address is free. Etcd keeps the objects.
func (c *PrivateCluster) Stop() {
	_ = c.api.Process.Kill()    // It may have ended.
	_, _ = c.api.Process.Wait() // If another waiter comes first, this fails, but no sooner.
}

// Restart stops the API server if it runs, and returns once a new one is ready at the same address.
func (c *PrivateCluster) Restart(t testing.TB) {
	t.Helper()
	c.Stop()
	need(t, c.apiserver.startOn(c.address))
}

func startCluster() (*Cluster, error) {
	etcd, noEtcd := findProgram("etcd")
	apiserver, noAPIServer := findProgram("kube-apiserver")
	if err := errors.Join(noEtcd, noAPIServer); err != nil {
		return nil, err
	}
	dir, err := scratchFolder("kubernetes")
	if err != nil {
		return nil, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	roots, err := WriteCertificate(dir)
	if err != nil {
		return nil, err
	}
	admin, reader := rand.Text(), rand.Text()
	if err := os.WriteFile(in("tokens.csv"), []byte(admin+",admin,1,system:masters\n"+reader+",reader,2\n"), 0o600); err != nil {
		return nil, err
	}
	c := &Cluster{Kubeconfig: in("admin.yaml"), ReaderKubeconfig: in("reader.yaml")}
	store, err := c.startEtcd(etcd, dir)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	c.apiserver = daemon{
		command: func(address string) *exec.Cmd {
			host, port, _ := net.SplitHostPort(address)
			c.api = exec.Command(apiserver, "--etcd-servers=http://"+store,
				"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
				"--tls-cert-file="+in(CertificateFile), "--tls-private-key-file="+in(PrivateKeyFile),
				"--token-auth-file="+in("tokens.csv"), "--authorization-mode=RBAC",
				"--service-account-key-file="+in(CertificateFile), "--service-account-signing-key-file="+in(PrivateKeyFile),
				"--service-account-issuer=https://"+address, "--service-cluster-ip-range=10.0.0.0/24",
				"--disable-admission-plugins=ServiceAccount")
			return c.api
		},
		ready: func(ctx context.Context, address string) error {
			return probe(ctx, transport, "https://"+address+"/readyz")
		},
		stop: syscall.SIGKILL,
	}
	if c.address, err = c.apiserver.start(); err != nil {
		return nil, err
	}
	return c, errors.Join(c.writeKubeconfig(c.Kubeconfig, admin), c.writeKubeconfig(c.ReaderKubeconfig, reader))
}

func (c *Cluster) startEtcd(program, dir string) (address string, err error) {
	return daemon{
		command: func(address string) *exec.Cmd {
			// A lone member has no peers, so any port will do for them.
			c.etcd = exec.Command(program, "--data-dir", filepath.Join(dir, "etcd"), "--unsafe-no-fsync", "--log-level=error",
				"--listen-client-urls=http://"+address, "--advertise-client-urls=http://"+address, "--listen-peer-urls=http://127.0.0.1:0",
				"--initial-advertise-peer-urls=http://127.0.0.1:0", "--initial-cluster=default=http://127.0.0.1:0")
			return c.etcd
		},
		ready: func(ctx context.Context, address string) error {
			return probe(ctx, &http.Transport{DisableKeepAlives: true}, "http://"+address+"/health")
		},
		stop: syscall.SIGKILL,
	}.start()
}

func (c *Cluster) writeKubeconfig(path, token string) error {
	return os.WriteFile(path, fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, c.address, filepath.Join(filepath.Dir(path), CertificateFile), token), 0o600)
}
