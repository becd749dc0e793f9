package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Samples unpacks NAME.tar.gz from the folder that LARDER_SAMPLES names, and returns the folder NAME in it.
// The samples are other people's public files, which are not in this repository, so without them a test skips.
// They name real hosts, which no test may ask for anything.
func Samples(t testing.TB, name string) string {
	t.Helper()
	from := os.Getenv("LARDER_SAMPLES")
	if from == "" {
		Skip(t, "LARDER_SAMPLES is not set; see docs/testing.md")
	}
	dir := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "tar", "-xzf", filepath.Join(from, name+".tar.gz"), "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("unpack the samples: %v\n%s", err, output)
	}
	return filepath.Join(dir, name)
}
