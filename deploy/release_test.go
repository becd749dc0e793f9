//go:build linux

package deploy

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

// release packages program for a platform, and returns a shell in the folder that it made.
func release(t *testing.T, program, version, platform string) shell {
	t.Helper()
	out := shell{dir: t.TempDir()}
	shell{env: []string{"GZIP=-1"}}.run(t, "./release", "--out", out.dir, "--prebuilt", program, version, platform)
	return out
}

// needNFPM keeps a plain `go test` off the network.
func needNFPM(t *testing.T) {
	t.Helper()
	offline := shell{"package/nfpm", []string{"GOPROXY=off"}}
	if os.Getenv("LARDER_TEST_REQUIRE") != "1" && offline.command(t, "go", "list", "-deps", "tool").Run() != nil {
		testenv.Skip(t, "nfpm is not downloaded (go -C deploy/package/nfpm mod download)")
	}
}

func TestPackagedProgramEnsuresAndPulls(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "dpkg-deb")
	needNFPM(t)
	const deb = "larder_1.2.3-rc.1_amd64.deb"
	out, root := release(t, testenv.Program(t, "larder"), "v1.2.3-rc.1", "linux/amd64"), t.TempDir()
	if got, want := out.run(t, "sha256sum", "--check", "SHA256SUMS"), deb+": OK\nlarder_1.2.3-rc.1_linux_amd64.tar.gz: OK\n"; got != want {
		t.Errorf("SHA256SUMS: got %q, want %q", got, want)
	}
	if got, want := out.run(t, "dpkg-deb", "--field", deb, "Version", "Architecture"), "Version: 1.2.3~rc.1\nArchitecture: amd64\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	out.run(t, "dpkg-deb", "--raw-extract", deb, root)
	settings := unitValue(t, root, "EnvironmentFile=-")
	info, err := os.Stat(root + settings)
	check(t, err)
	if conffiles := read(t, root+"/DEBIAN/conffiles"); info.Mode() != 0o600 || !strings.Contains(conffiles, settings) {
		t.Errorf("%s must be private and outlast an upgrade, but has mode %v, and the conffiles are %q", settings, info.Mode(), conffiles)
	}

	program := root + unitValue(t, root, "ExecStart=")
	origin, s := testenv.NewOrigin(t), serve(t, place(t, testenv.Backend{}), program)
	s.run(t, program, "ensure", manifest(t, origin, "workstations", "an installer"))
	origin.Stop()
	expectSet(t, s.shell, program, "workstations", "an installer")
}

// unitValue returns the first word after key in the unit that is installed under root.
func unitValue(t *testing.T, root, key string) string {
	t.Helper()
	_, rest, found := strings.Cut(read(t, root+"/usr/lib/systemd/system/larder.service"), "\n"+key)
	if !found {
		t.Fatalf("the unit has no %s", key)
	}
	return strings.Fields(rest)[0]
}

func TestArchivesHoldTheProgram(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "zip")
	program := write(t, "#!/bin/sh\necho ran\n")

	mac := release(t, program, "v1.2.3", "darwin/arm64")
	mac.run(t, "tar", "-xf", "larder_1.2.3_darwin_arm64.tar.gz")
	if got := mac.run(t, filepath.Join(mac.dir, "larder_1.2.3_darwin_arm64/larder")); got != "ran\n" {
		t.Errorf("the program said %q", got)
	}

	windows, err := zip.OpenReader(release(t, program, "v1.2.3", "windows/amd64").dir + "/larder_1.2.3_windows_amd64.zip")
	check(t, err)
	defer windows.Close()
	for name, source := range map[string]string{"larder.exe": program, "LICENSE": "../LICENSE"} {
		if got, err := fs.ReadFile(windows, "larder_1.2.3_windows_amd64/"+name); string(got) != read(t, source) {
			t.Errorf("%s in the zip differs from %s: %v", name, source, err)
		}
	}
}

func TestReleaseRefusesMistakes(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	program := write(t, "")
	for why, args := range map[string][]string{
		"usage:":           {"1.2", "darwin/arm64"},
		"not a platform":   {"v1.2.3", "darwin"},
		"the one platform": {"v1.2.3"},
		"is not empty":     {"--out", filepath.Dir(program), "v1.2.3", "darwin/arm64"},
	} {
		shell{}.refuse(t, why, "./release", append([]string{"--out", t.TempDir(), "--prebuilt", program}, args...)...)
	}
}
