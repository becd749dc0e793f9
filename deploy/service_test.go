//go:build linux

package deploy

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

const adminToken = "the-admin-token-of-a-test"

// place returns a shell with the variables of a service that has a new data folder.
func place(t *testing.T, b testenv.Backend) shell {
	t.Helper()
	return shell{t.TempDir(), []string{"LARDER_DATA=" + t.TempDir(), "LARDER_DATABASE=" + b.Database, "LARDER_STORAGE=" + b.Storage}}
}

// service is a running `larder serve`, and a shell in which commands use it as its admin.
type service struct {
	shell
	url string
}

// serve runs program as the service until the test ends.
func serve(t *testing.T, in shell, program string, flags ...string) service {
	t.Helper()
	cmd := in.with("LARDER_ADMIN_TOKEN="+adminToken, "LARDER_LISTEN=127.0.0.1:0", "LARDER_ALLOW_NET=127.0.0.1/32", "LARDER_LOG_FORMAT=json").
		command(t, program, append([]string{"serve"}, flags...)...)
	log, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.

	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var record struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &record) == nil && record.Msg == "listening" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return service{in.with("LARDER_SERVER="+record.URL, "LARDER_TOKEN="+adminToken), record.URL}
		}
		fmt.Fprintln(&said, lines.Text())
	}
	t.Fatalf("the service did not start:\n%s", &said)
	return service{}
}

// get returns the body at path, which must answer 200.
func (s service) get(t *testing.T, path, token string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, http.NoBody)
	check(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s\n%s", path, response.Status, body)
	}
	return string(body)
}

// manifest returns the path of a manifest whose one file, which origin now serves, holds content.
func manifest(t *testing.T, origin *testenv.Origin, set, content string) string {
	t.Helper()
	url := origin.Serve(hash(content)+"/app.pkg", []byte(content))
	return write(t, fmt.Sprintf("set: %q\nartifacts: [{url: %q, sha256: %q}]\n", set, url, hash(content)))
}

func hash(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// expectSet pulls a set that was made from a [manifest].
func expectSet(t *testing.T, in shell, program, set, content string) {
	t.Helper()
	dir := t.TempDir()
	in.run(t, program, "pull", "--", set, dir)
	if got := read(t, filepath.Join(dir, "app.pkg")); got != content {
		t.Errorf("set %q holds %q, want %q", set, got, content)
	}
}
