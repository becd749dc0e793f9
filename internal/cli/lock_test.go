package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/lock"
	"github.com/larder-cache/larder/internal/testenv"
)

// lockOf locks a manifest, and returns its folder and its lock.
func lockOf(t *testing.T, larder func(...string) []byte, manifest string) (string, *lock.File) {
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "larder.yaml"), []byte(manifest), 0o600))
	larder("lock", dir)
	f, err := lock.Read(filepath.Join(dir, "larder.lock"))
	noError(t, err)
	return dir, f
}

func TestLockChoosesFromARegistry(t *testing.T) {
	t.Parallel()
	registry, larder := testenv.NewRegistry(t), startServer(t)
	archives := map[string][]byte{}
	for version, kube := range map[string]string{"2.0.9": "", "2.0.10+b": ">=1.30.0-0", "2.0.11": ">=1.34.0-0", "2.1.0": ""} {
		archives[version] = testenv.Chart(t, "app", version, "Chart.yaml", fmt.Sprintf("apiVersion: v2\nname: app\nversion: %s\nkubeVersion: %q\n", version, kube))
		registry.Push(t, "charts/app", version, archives[version], nil)
	}
	dir, f := lockOf(t, larder, "kubeVersion: '1.33'\nartifacts: [{repo: 'oci://"+registry.Host+"/charts', chart: app, version: '2.0'}]")
	if e := f.Artifacts[0]; e.Version != "2.0.10+b" || e.SHA256 != digest.Of(archives[e.Version]) || !strings.HasSuffix(e.URL, "/charts/app:2.0.10_b") {
		t.Errorf("locked %+v", e)
	}
	registry.Stop()
	larder("ensure", dir)
}

func TestPageIsAskedOnceAndItsLinksStartFromWhereItMoved(t *testing.T) {
	t.Parallel()
	origin, front, larder := testenv.NewOrigin(t), testenv.NewOrigin(t), startServer(t)
	index := testenv.NewPythonIndex(t, origin)
	wheel := index.Add("app", "1.0")
	front.Handle("/private/app/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "SECRET" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, index.URL+"/app/", http.StatusFound)
	})
	private := strings.Replace(front.URL, "//", "//ci:SECRET@", 1) + "/private"
	dir, f := lockOf(t, larder, "artifacts: [{index: '"+private+"', package: app}, {index: '"+private+"', package: app, name: again}]")
	if e := f.Artifacts[0]; e.SHA256 != digest.Of(wheel) || !strings.HasPrefix(e.URL, origin.URL) || front.Requests() != 1 {
		t.Errorf("after %d requests, locked %+v", front.Requests(), e)
	}
	if strings.Contains(contents(t, dir)["larder.lock"], "SECRET") {
		t.Error("the lock has the password")
	}
}
