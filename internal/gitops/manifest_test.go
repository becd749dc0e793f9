package gitops

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// readFolder reads a fresh folder that holds text under each of names.
func readFolder(t *testing.T, text string, names ...string) ([]Batch, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range names {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tree, err := Read(".", Options{})
	if err != nil {
		return nil, err
	}
	return tree.Batches, nil
}

func TestManifestBecomesARequestWithPositions(t *testing.T) {
	digits := strings.Repeat("01", 32)
	batches, err := readFolder(t, `set: 2024
artifacts:
  - name: 1.10
    url: " https://vendor.example/a "
    mirrors:
      - https://mirror.example/a
  - sha256: `+digits+`
    optional: true
`, "larder.yml")
	if err != nil {
		t.Fatal(err)
	}
	hash, _ := digest.Parse(digits)
	want := api.EnsureRequest{Set: "2024", Artifacts: []api.Artifact{
		{Name: "1.10", URL: "https://vendor.example/a", Mirrors: []string{"https://mirror.example/a"}},
		{SHA256: hash, Optional: true},
	}}
	if diff := cmp.Diff(want, batches[0].Request); diff != "" {
		t.Error(diff)
	}
	for pointer, want := range map[string]string{
		"/set":                   "larder.yml:1",
		"/artifacts/0/url":       "larder.yml:4",
		"/artifacts/0/mirrors/0": "larder.yml:6",
		"/artifacts/1/name":      "larder.yml:7",
		"nonsense":               "larder.yml",
	} {
		if got := batches[0].Locate(pointer).String(); got != want {
			t.Errorf("%s is at %s, want %s", pointer, got, want)
		}
	}
}

func TestOnlyAnExplicitEmptyListEmptiesASet(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "set: a\n", "set: a\nartifacts:\n", `{"artifacts": null}`} {
		if _, err := readFolder(t, text, "larder.yaml"); err == nil || !strings.Contains(err.Error(), "no artifacts are listed") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	if batches, err := readFolder(t, "artifacts: []", "larder.yaml"); err != nil || len(batches[0].Request.Artifacts) != 0 {
		t.Errorf("got %v, %v", batches, err)
	}
}

func TestEveryFaultIsReportedOnce(t *testing.T) {
	_, err := readFolder(t, `set:
artifacts:
  - ulr: https://vendor.example/a
  - url: https://vendor.example/b
    sha256:
  - sha256: abc
  - name: nothing
  - https://vendor.example/c
`, "larder.yaml")
	want := `larder.yaml:1: set is empty; give it a name, or leave the key out
larder.yaml:3: unknown key "ulr"; did you mean "url"?
larder.yaml:5: sha256 is empty; give the hash, or leave the key out to fetch without one
larder.yaml:6: not a sha256: it has 3 hexadecimal digits, want 64
larder.yaml:7: an artifact needs a url, a sha256, a repo or an index
larder.yaml:8: an item of artifacts must be a mapping, not "https://vendor.example/c"`
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestAFolderNeedsExactlyOneManifest(t *testing.T) {
	if _, err := readFolder(t, ""); err == nil || !strings.Contains(err.Error(), "has no larder.yaml") {
		t.Errorf("none: got %v", err)
	}
	if _, err := readFolder(t, "artifacts: []", "larder.yaml", "larder.json"); err == nil || !strings.Contains(err.Error(), "both") {
		t.Errorf("two: got %v", err)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add("set: a\nartifacts:\n  - &x {name: a, url: 'https://v.example/a', mirrors: [b], optional: yes}\n  - <<: *x\n")
	f.Add(`{"artifacts": [{"sha256": "` + strings.Repeat("a", 64) + `"}]}`)
	path := filepath.Join(f.TempDir(), "larder.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		tree, err := Read(path, Options{Format: Manifest})
		if err != nil {
			if !strings.HasPrefix(err.Error(), path) {
				t.Errorf("the error %q does not name the file", err)
			}
			return
		}
		for i := range tree.Batches[0].Request.Artifacts {
			if at := tree.Batches[0].Position(i); at.Line < 1 {
				t.Errorf("artifact %d is at %v", i, at)
			}
		}
	})
}
