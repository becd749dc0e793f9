package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
)

// Registry is the docker-registry program, serving plain HTTP on loopback.
type Registry struct {
	Host string // host:port

	program, config string
	process         *os.Process
}

// NewRegistry returns an empty registry that anyone may use. It stops when the test ends.
func NewRegistry(t testing.TB) *Registry {
	t.Helper()
	r := &Registry{program: Program(t, "docker-registry"), config: filepath.Join(t.TempDir(), "config.yml")}
	config := fmt.Sprintf("version: 0.1\nlog: {level: error, accesslog: {disabled: true}}\nstorage: {filesystem: {rootdirectory: %q}}\n", t.TempDir())
	need(t, os.WriteFile(r.config, []byte(config), 0o600))
	r.start(t)
	return r
}

// With returns a second registry that serves the same charts under further
// settings, such as "REGISTRY_AUTH=htpasswd".
func (r *Registry) With(t testing.TB, env ...string) *Registry {
	t.Helper()
	other := &Registry{program: r.program, config: r.config}
	other.start(t, env...)
	return other
}

func (r *Registry) start(t testing.TB, env ...string) {
	t.Helper()
	var cmd *exec.Cmd
	var err error
	r.Host, err = daemon{
		command: func(address string) *exec.Cmd {
			cmd = exec.Command(r.program, "serve", r.config)
			cmd.Env = append([]string{"REGISTRY_HTTP_ADDR=" + address}, env...)
			return cmd
		},
		ready: func(_ context.Context, address string) error { return listening(address) },
		stop:  syscall.SIGKILL,
	}.start()
	need(t, err)
	r.process = cmd.Process
	t.Cleanup(r.Stop)
}

// Stop ends the registry, and returns once its port refuses connections. Stopping twice is harmless.
func (r *Registry) Stop() {
	if r.process.Kill() != nil {
		return
	}
	for listening(r.Host) == nil {
		time.Sleep(pollInterval)
	}
}

func listening(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Push stores a chart as helm push does, under a repository such as "charts/web". Provenance may be nil.
func (r *Registry) Push(t testing.TB, repository, version string, archive, provenance []byte) {
	t.Helper()
	repo, err := remote.NewRepository(r.Host + "/" + repository)
	need(t, err)
	repo.PlainHTTP = true
	metadata, err := json.Marshal(map[string]string{"apiVersion": "v2", "name": path.Base(repository), "version": version})
	need(t, err)
	config, err := oras.PushBytes(t.Context(), repo, "application/vnd.cncf.helm.config.v1+json", metadata)
	need(t, err)

	options := oras.PackManifestOptions{ConfigDescriptor: &config}
	addLayer := func(mediaType string, data []byte) {
		layer := content.NewDescriptorFromBytes(mediaType, data)
		need(t, repo.Push(t.Context(), layer, bytes.NewReader(data)))
		options.Layers = append(options.Layers, layer)
	}
	addLayer("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
	if provenance != nil {
		addLayer("application/vnd.cncf.helm.chart.provenance.v1.prov", provenance)
	}
	manifest, err := oras.PackManifest(t.Context(), repo, oras.PackManifestVersion1_0, "", options)
	need(t, err)
	need(t, repo.Tag(t.Context(), manifest, strings.ReplaceAll(version, "+", "_")))
}
