package testenv

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const configMapTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  chart: {{ .Chart.Name | quote }}
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
`

// Chart returns a chart archive, the same bytes every time, whose one template is a ConfigMap of
// the chart's name, version and values. Files are pairs of path and content, which add to or
// replace Chart.yaml, values.yaml and templates/configmap.yaml.
func Chart(t testing.TB, name, version string, files ...string) []byte {
	t.Helper()
	if len(files)%2 != 0 {
		t.Fatalf("chart file %q has no content", files[len(files)-1])
	}
	contents := map[string]string{
		"Chart.yaml":               fmt.Sprintf("apiVersion: v2\nname: %q\nversion: %q\n", name, version),
		"values.yaml":              "{}\n",
		"templates/configmap.yaml": configMapTemplate,
	}
	for pair := range slices.Chunk(files, 2) {
		contents[pair[0]] = pair[1]
	}
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		need(t, archive.WriteHeader(&tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(contents[path]))}))
		_, err := archive.Write([]byte(contents[path]))
		need(t, err)
	}
	need(t, errors.Join(archive.Close(), zipped.Close()))
	return out.Bytes()
}

// Helms returns the paths of "helm3" and "helm4", each found on PATH by that name or as helm.
// It skips the test if neither is there; with LARDER_TEST_REQUIRE=1 it needs both.
func Helms(t testing.TB) map[string]string {
	t.Helper()
	found := findHelms()
	if len(found) == 0 || len(found) == 1 && os.Getenv("LARDER_TEST_REQUIRE") == "1" {
		need(t, missingError(fmt.Sprintf("helm3 and helm4 are not both on PATH (%s)", howToGet["helm"])))
	}
	return maps.Clone(found)
}

var findHelms = sync.OnceValue(func() map[string]string {
	found := map[string]string{}
	var version []byte
	plain, err := exec.LookPath("helm")
	if err == nil {
		version, _ = exec.Command(plain, "version", "--short").Output() //nolint:noctx // The answer outlives any one test.
	}
	for _, major := range []string{"3", "4"} {
		if path, err := exec.LookPath("helm" + major); err == nil {
			found["helm"+major] = path
		} else if bytes.HasPrefix(version, []byte("v"+major+".")) {
			found["helm"+major] = plain
		}
	}
	return found
})

// HelmEnv returns an environment in which helm and helmfile have a fresh home of their own,
// and know of no proxy and no cluster.
func HelmEnv(t testing.TB) []string {
	t.Helper()
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		return strings.HasPrefix(name, "HELM") || strings.HasPrefix(name, "XDG_") || strings.HasSuffix(name, "_PROXY") ||
			slices.Contains([]string{"HOME", "USERPROFILE", "KUBECONFIG", "DOCKER_CONFIG"}, name)
	})
	home := t.TempDir()
	return append(env,
		"HOME="+home,
		"USERPROFILE="+home,
		"HELM_CACHE_HOME="+filepath.Join(home, "cache"),
		"HELM_CONFIG_HOME="+filepath.Join(home, "config"),
		"HELM_DATA_HOME="+filepath.Join(home, "data"),
		"HELMFILE_UPGRADE_NOTICE_DISABLED=true",
	)
}
