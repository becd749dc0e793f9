package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"log/slog"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/testenv"
	"github.com/larder-cache/larder/server"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServer returns a function that runs a command against a new service with tokens, and fails unless it exits with 0.
func startServer(t *testing.T) (larder func(args ...string) []byte) {
	service, err := server.Open(t.Context(), server.Config{
		DataDir: t.TempDir(), AdminToken: "admin", Logger: slog.New(slog.DiscardHandler),
		AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
	})
	noError(t, err)
	listener := httptest.NewServer(service.Handler())
	t.Cleanup(func() {
		listener.Close()
		service.Close()
	})
	return func(args ...string) []byte {
		t.Helper()
		var stdout, stderr bytes.Buffer
		if status := Run(t.Context(), append([]string{"--server", listener.URL, "--token", "admin"}, args...), &stdout, &stderr); status != 0 {
			t.Fatalf("larder %q exited with %d:\n%s%s", args, status, &stdout, &stderr)
		}
		return stdout.Bytes()
	}
}

// contents returns every file below dir, by relative path.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	noError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	}))
	return files
}

// localize points every package of a tree at origin, which serves made-up bytes, and corrects the hashes to match.
// Packages that had one hash still have one.
func localize(t *testing.T, dir string, origin *testenv.Origin) {
	urls := regexp.MustCompile(`(?m)^(\s*(?:url|bootstrap_package): +)["']?https?://([^\s"']+)["']?`)
	hashes := regexp.MustCompile(`[0-9a-f]{64}`)
	for path, text := range contents(t, dir) {
		hash := hashes.FindString(text)
		text = urls.ReplaceAllStringFunc(text, func(line string) string {
			parts := urls.FindStringSubmatch(line)
			// The path keeps its file name, and is otherwise made from the whole URL.
			name, _, _ := strings.Cut(parts[2], "?")
			local := "/" + digest.Of([]byte(parts[2] + hash)).String()[:8] + "/" + strings.ReplaceAll(filepath.Base(name), "%", "_")
			body := []byte("installer " + hash)
			if hash == "" {
				body = append(body, local...)
			}
			return parts[1] + origin.Serve(local, body)
		})
		if hash != "" {
			text = strings.ReplaceAll(text, hash, digest.Of([]byte("installer "+hash)).String())
		}
		noError(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o600))
	}
}

// downloadAsFleet makes one plain GET with Go's default client, and takes any status below 400 for the installer.
func downloadAsFleet(t *testing.T, url string) (filename string, body []byte) {
	resp, err := http.Get(url)
	noError(t, err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	noError(t, err)
	_, params, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition"))
	if resp.StatusCode != http.StatusOK || resp.ContentLength != int64(len(body)) || resp.Uncompressed || len(url) > 4000 {
		t.Errorf("%s answered %d with %v", url, resp.StatusCode, resp.Header)
	}
	return params["filename"], body
}

func readAll(t *testing.T, dir string) gitops.Batch {
	tree, err := gitops.Read(dir, gitops.Options{})
	noError(t, err)
	return gitops.Join(tree.Batches)
}

func TestLargeSampleFromEnsureToFleetServer(t *testing.T) {
	t.Parallel()
	src := filepath.Join(testenv.Samples(t, "fleet"), "large")
	origin, larder := testenv.NewOrigin(t), startServer(t)
	localize(t, src, origin)
	asked := readAll(t, src).Request.Artifacts
	files, unpinned := map[string]bool{}, 0
	for _, a := range asked {
		if !strings.HasPrefix(a.URL, origin.URL) && a.URL != "" {
			t.Fatalf("%s still names a real host", a.URL)
		}
		if a.SHA256.IsZero() {
			files[a.URL], unpinned = true, unpinned+1
		} else if a.URL != "" {
			files[a.SHA256.String()] = true
		}
	}

	larder("ensure", src, "--set", "prod", "--dry-run")
	var result ensureResult
	noError(t, json.Unmarshal(larder("ensure", src, "--set", "prod", "--json"), &result))
	if origin.Downloads() != len(files) || len(result.Batches) != 7 || !result.Batches[6].Moved {
		t.Errorf("%d downloads for %d files, in %d batches", origin.Downloads(), len(files), len(result.Batches))
	}
	before := origin.Requests()
	larder("ensure", src, "--set", "prod")
	if n := origin.Requests() - before; n != unpinned || origin.Downloads() != len(files) {
		t.Errorf("a third run made %d requests for %d unpinned URLs", n, unpinned)
	}
	t.Logf("%d artifacts: %d downloads in two runs, and %d requests in the third", len(asked), len(files), unpinned)

	source, first, second := contents(t, src), t.TempDir(), t.TempDir()
	larder("rewrite", src, first, "--set", "prod")
	larder("rewrite", src, second, "--set", "prod")
	if diff := cmp.Diff(contents(t, first), contents(t, second)) + cmp.Diff(source, contents(t, src)); diff != "" {
		t.Errorf("two runs differ, or the source changed:\n%s", diff)
	}
	origin.Stop()
	for i, a := range readAll(t, first).Request.Artifacts {
		if asked[i].URL == "" {
			continue
		}
		name, body := downloadAsFleet(t, a.URL)
		if pinned := !asked[i].SHA256.IsZero(); name != filepath.Base(asked[i].URL) || pinned && (digest.Of(body) != asked[i].SHA256 || a.SHA256 != asked[i].SHA256) {
			t.Errorf("%s came as %q, with the hash %s", asked[i].URL, name, digest.Of(body))
		}
	}
}

func TestFleetServerGetsEveryRewrittenPackage(t *testing.T) {
	t.Parallel()
	origin, larder, src, dst := testenv.NewOrigin(t), startServer(t), t.TempDir(), t.TempDir()
	origin.Handle("/download", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="Named $By Vendor.msi"`)
		_, _ = w.Write([]byte("Named $By Vendor.msi"))
	})
	upload := filepath.Join(t.TempDir(), "in-house.deb")
	noError(t, os.WriteFile(upload, []byte("in-house.deb"), 0o600))
	noError(t, os.Mkdir(filepath.Join(src, "teams"), 0o700))
	noError(t, os.WriteFile(filepath.Join(src, "teams", "a.yml"), []byte(`name: A
controls: {macos_setup: {bootstrap_package: "`+origin.Serve("/bootstrap.pkg", []byte("bootstrap.pkg"))+`"}}
software:
  packages:
    - url: `+origin.URL+`/download?id=1
      always_download: true
    - url: `+origin.Serve("/Café App+1.pkg", []byte("Café App+1.pkg"))+`
    - hash_sha256: `+string(larder("put", upload))), 0o600))

	larder("rewrite", src, dst)
	origin.Stop()
	rewritten := readAll(t, dst)
	for i, a := range rewritten.Request.Artifacts {
		name, body := downloadAsFleet(t, a.URL)
		if name != string(body) || rewritten.Places[i].Pinnable() != (a.SHA256 == digest.Of(body)) {
			t.Errorf("%s came as %q with %q, and is pinned to %s", a.URL, name, body, a.SHA256)
		}
	}
	if len(rewritten.Places) != 4 || strings.Contains(contents(t, dst)["teams/a.yml"], "always_download") {
		t.Errorf("the copy is:\n%s", contents(t, dst)["teams/a.yml"])
	}
}
