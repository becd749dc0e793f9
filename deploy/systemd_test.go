//go:build linux

package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

func TestUnitIsValidAndConfined(t *testing.T) {
	t.Parallel()
	unit := filepath.Join(t.TempDir(), "larder.service")
	text := strings.Replace(read(t, "systemd/larder.service"), "/usr/bin/larder", testenv.Program(t, "larder"), 1)
	check(t, os.WriteFile(unit, []byte(text), 0o644))

	// A misspelt setting draws only a warning, which names the unit.
	output, err := shell{}.command(t, "systemd-analyze", "verify", unit).CombinedOutput()
	if err != nil || strings.Contains(string(output), "larder.service") {
		t.Errorf("verify: %v\n%s", err, output)
	}
	shell{}.run(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", unit) // an exposure of 1.5 out of 10
}
