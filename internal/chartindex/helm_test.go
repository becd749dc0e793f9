package chartindex

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

type listing struct {
	Name, Version, Description string
	AppVersion                 string `json:"app_version"`
}

// search returns what helm lists from a repository with this index, and false if it refuses the index.
func search(t *testing.T, helm, index string) (map[listing]bool, bool) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, index) }))
	defer server.Close()
	add := exec.CommandContext(t.Context(), helm, "repo", "add", "r", server.URL)
	find := exec.CommandContext(t.Context(), helm, "search", "repo", "--versions", "--devel", "--output=json")
	add.Env = testenv.HelmEnv(t)
	find.Env = add.Env
	if output, err := add.CombinedOutput(); err != nil {
		t.Logf("%v: %s", err, output)
		return nil, false
	}
	var rows []listing
	if output, err := find.Output(); err != nil || json.Unmarshal(output, &rows) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	found := map[listing]bool{}
	for _, row := range rows {
		found[row] = true
	}
	return found, true
}

func TestHelmAcceptsEveryMendedEntry(t *testing.T) {
	versions := []Version{{Chart: "bare", Version: "1.0.0", URL: "bare.tgz"}}
	for name, form := range forms {
		for _, v := range all(mustRead(t, form.index)) {
			v.Chart += strings.ReplaceAll(name, " ", "-")
			versions = append(versions, v)
		}
	}
	for name, helm := range testenv.Helms(t) {
		// The comment makes helm use its strict YAML parser.
		for _, prefix := range []string{"", "# YAML\n"} {
			if got, _ := search(t, helm, prefix+written(t, versions)); len(got) != len(versions) {
				t.Errorf("%s, prefix %q: listed %d of %d", name, prefix, len(got), len(versions))
			}
		}
	}
}

func TestHelmListsAllOfEachRewrittenSample(t *testing.T) {
	samples := testenv.Samples(t, "helm")
	paths, err := filepath.Glob(filepath.Join(samples, "*", "*.[yj][as][mo][ln]"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	counts := map[string]int{"argo-helm.yaml": 1628, "podinfo.yaml": 108, "csi-driver-nfs.yaml": 23}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			index, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			versions := all(mustRead(t, string(index)))
			if want, known := counts[filepath.Base(path)]; known && len(versions) != want {
				t.Errorf("read %d versions, want %d", len(versions), want)
			}
			for name, helm := range testenv.Helms(t) {
				direct, _ := search(t, helm, string(index))
				got, ok := search(t, helm, written(t, versions))
				if !ok || len(got) != len(versions) {
					t.Errorf("%s listed %d of %d", name, len(got), len(versions))
				}
				for row := range direct {
					if !got[row] {
						t.Errorf("%s no longer lists %+v", name, row)
					}
				}
			}
		})
	}
}
