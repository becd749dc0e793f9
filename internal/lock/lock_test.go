package lock

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryStoredLockIsReadAndWrittenTheSame(t *testing.T) {
	stored, _ := filepath.Glob("testdata/v*.lock")
	if len(stored) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range stored {
		want, _ := os.ReadFile(path)
		f, err := Read(path)
		if err != nil {
			t.Fatal(err)
		}
		slices.Reverse(f.Artifacts)
		got, err := f.Bytes()
		if diff := cmp.Diff(string(want), string(got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
	}
}

func TestSpoiledLockNamesTheCause(t *testing.T) {
	good, _ := os.ReadFile("testdata/v1.lock")
	_, entries, _ := strings.Cut(string(good), "artifacts:\n")
	for cause, text := range map[string]string{
		"upgrade larder":    strings.Replace(string(good), "lockVersion: 1", "lockVersion: 2", 1),
		"locked twice":      string(good) + entries,
		"not a sha256":      string(good[:len(good)-10]),
		"merge conflict":    "<<<<<<< HEAD\n" + string(good),
		`lockVersion is ""`: "",
	} {
		path := filepath.Join(t.TempDir(), "larder.lock")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestChartVersionIsABranchAnExactVersionOrARange(t *testing.T) {
	all := []string{"1.1.0", "1.10.0", "v1.10.3", "1.10.4-rc.1", "1.11.0+b", "2.0.0"}
	for text, want := range map[string]string{
		"":             "1.1.0 1.10.0 v1.10.3 1.11.0+b 2.0.0",
		"1":            "1.1.0 1.10.0 v1.10.3 1.11.0+b",
		"1.10":         "1.10.0 v1.10.3",
		"=1.10":        "1.10.0",
		"1.10.3":       "v1.10.3",
		"1.10.4-rc.1":  "1.10.4-rc.1",
		"1.11.0+other": "",
		">=1.10.3 <2":  "v1.10.3 1.11.0+b",
		"~1.10.4-0":    "1.10.4-rc.1",
	} {
		allows, _, err := chartConstraint(text)
		if got := strings.Join(slices.DeleteFunc(slices.Clone(all), func(v string) bool { return !allows(v) }), " "); got != want || err != nil {
			t.Errorf("%q allows %q, %v; want %q", text, got, err, want)
		}
	}
	if _, _, err := chartConstraint("latest"); err == nil {
		t.Error(`"latest" is accepted`)
	}
}
