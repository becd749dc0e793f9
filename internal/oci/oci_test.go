package oci

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/testenv"
)

const password = "hunter2"

var (
	archive = testenv.Bytes(1, 100<<10)
	anyone  fetch.Spender
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

// newClient may reach 127.0.0.1 alone, on one connection per host so that a leaked one hangs the test.
func newClient(t *testing.T, origins ...string) *Client {
	t.Helper()
	spool, err := fetch.OpenSpool(t.TempDir(), 1<<20)
	must(t, err)
	cfg := fetch.Config{Spool: spool, HostConnections: 1, AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	cfg.Origins, err = fetch.LoadOrigins(writeFile(t, "origins.yaml", []byte("origins: ["+strings.Join(origins, ", ")+"]")))
	must(t, err)
	f, err := fetch.New(cfg)
	must(t, err)
	t.Cleanup(func() { f.Close(); must(t, spool.Close()) })
	return New(f)
}

func wantLayer(t *testing.T, c *Client, l Layer, by fetch.Spender, want []byte) {
	t.Helper()
	body, err := c.Open(t.Context(), l, by)
	must(t, err)
	defer body.Close()
	got, err := io.ReadAll(body)
	must(t, err)
	if !bytes.Equal(got, want) || l.Digest != digest.Of(want) || l.Size != int64(len(want)) {
		t.Fatalf("%+v gave %d bytes; want the %d pushed", l, len(got), len(want))
	}
}

// pull checks that version is the chart's only one, and holds want.
func pull(t *testing.T, c *Client, chart, version string, by fetch.Spender, want []byte) Chart {
	t.Helper()
	versions, err := c.Versions(t.Context(), chart, by)
	if err != nil || !slices.Equal(versions, []string{version}) {
		t.Fatalf("Versions = %q, %v; want %s", versions, err, version)
	}
	got, err := c.Resolve(t.Context(), chart, version, by)
	must(t, err)
	wantLayer(t, c, got.Archive, by, want)
	return got
}

func wantError(t *testing.T, err error, want fetch.Error, cause string) {
	t.Helper()
	e, ok := errors.AsType[*fetch.Error](err)
	if !ok || e.Kind != want.Kind || e.Status != want.Status || e.Retryable != want.Retryable ||
		!strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), password) {
		t.Fatalf("got %v (%#v); want %#v, saying %q and no secret", err, e, want, cause)
	}
}

func resolveError(t *testing.T, c *Client, chart string) error {
	t.Helper()
	_, err := c.Resolve(t.Context(), chart, "1.0.0", anyone)
	return err
}

func TestAnonymousPull(t *testing.T) {
	t.Parallel()
	r, c := testenv.NewRegistry(t), newClient(t)
	r.Push(t, "charts/web", "1.2.3+4", archive, []byte("signed"))
	chart := "oci://" + r.Host + "/charts/web"
	wantLayer(t, c, pull(t, c, chart, "1.2.3+4", anyone, archive).Provenance, anyone, []byte("signed"))

	wantError(t, resolveError(t, c, chart), fetch.Error{Status: 404}, "no version 1.0.0")
	_, err := c.Versions(t.Context(), chart+"2", anyone)
	wantError(t, err, fetch.Error{Status: 404}, "no chart charts/web2")
	r.Stop()
	wantError(t, resolveError(t, c, chart), fetch.Error{Retryable: true}, "refused")
}

func TestChartPushedByHelmIsRead(t *testing.T) {
	t.Parallel()
	r := testenv.NewRegistry(t)
	for name, helm := range testenv.Helms(t) {
		dir := filepath.Dir(writeFile(t, "Chart.yaml", []byte("{apiVersion: v2, name: web, version: 1.2.3+4}")))
		for _, args := range [][]string{{"package", "."}, {"push", "--plain-http", "web-1.2.3+4.tgz", "oci://" + r.Host + "/" + name}} {
			cmd := exec.CommandContext(t.Context(), helm, args...)
			cmd.Dir, cmd.Env = dir, []string{"HOME=" + t.TempDir()}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s %s: %v\n%s", name, args, err, out)
			}
		}
		packaged, err := os.ReadFile(filepath.Join(dir, "web-1.2.3+4.tgz"))
		must(t, err)
		got := pull(t, newClient(t), "oci://"+r.Host+"/"+name+"/web", "1.2.3+4", anyone, packaged)
		if !got.Provenance.Digest.IsZero() {
			t.Errorf("%s pushed %+v; want no provenance", name, got)
		}
	}
}

func TestSplit(t *testing.T) {
	for url, want := range map[string][2]string{
		"oci://r.example/a/web:1.2.3_4": {"oci://r.example/a/web", "1.2.3+4"},
		"oci://R.example/web:1.2.3+4":   {"oci://r.example/web", "1.2.3+4"},
		"oci://[::1]:5000/web":          {"oci://[::1]:5000/web", ""},
	} {
		if chart, version, err := Split(url); err != nil || [2]string{chart, version} != want {
			t.Errorf("Split(%q) = %q, %q, %v; want %q", url, chart, version, err, want)
		}
	}
	for url, cause := range map[string]string{
		"https://r.example/web":          "must start",
		"oci://ci:hunter2@r.example/web": "user info",
		"oci://r.example:0/web":          "port",
		"oci://r.example":                "path",
		"oci://r.example/a/../web":       "path",
		"oci://r.example/web:":           "version",
		"oci://r.example/web:^1.0":       "exact",
	} {
		_, _, err := Split(url)
		wantError(t, err, fetch.Error{}, cause)
	}
}
