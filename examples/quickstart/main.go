// Quickstart shows Larder's main job with no network: a fetch, a hit, and a refused mismatch.
//
// It builds the larder command, serves the folder "files" on loopback in the place of vendor.example, and runs
// the command on the manifests beside this file. All of it happens in a temporary folder.
package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed larder.yaml upgrade.yaml files
var content embed.FS

var steps = []struct {
	story      string
	command    string
	vendorGone bool
	exit       int
}{
	{story: "The first run downloads each file and checks its hash.", command: "ensure"},
	{story: "An upgrade's bytes do not match their hash. They are refused, and the set stays.", command: "ensure upgrade.yaml", exit: 1},
	{story: "The vendor is gone now. A pinned file is a hit, so nobody asks it.", command: "ensure", vendorGone: true},
	{story: "The files still come out, verified.", command: "pull workstations installers", vendorGone: true},
}

func main() {
	if err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func run(out io.Writer) error {
	dir, err := os.MkdirTemp("", "larder-quickstart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Fprintln(out, "Building larder; the first time takes a few minutes.")
	larder, err := build(dir)
	if err != nil {
		return err
	}
	vendor := httptest.NewServer(http.FileServerFS(content))
	defer vendor.Close()
	if err := copyManifests(dir, vendor.URL+"/files"); err != nil {
		return err
	}

	// The user's own settings must not lead the example to a real cache.
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LARDER_") })
	env = append(env, "LARDER_DATA=data")
	for _, step := range steps {
		if step.vendorGone {
			vendor.Close()
		}
		fmt.Fprintf(out, "\n# %s\n$ larder %s\n", step.story, step.command)
		cmd := exec.Command(larder, strings.Fields(step.command)...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, out, out
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != step.exit {
			return errors.Join(fmt.Errorf("larder %s should have exited with status %d", step.command, step.exit), err)
		}
	}
	return nil
}

func build(dir string) (string, error) {
	program := filepath.Join(dir, "larder")
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	output, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "github.com/larder-cache/larder/cmd/larder").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build larder: %w\n%s", err, output)
	}
	return program, nil
}

// copyManifests writes the manifests to dir, with vendorURL for vendor.example.
func copyManifests(dir, vendorURL string) error {
	for _, name := range []string{"larder.yaml", "upgrade.yaml"} {
		text, err := content.ReadFile(name)
		if err != nil {
			return err
		}
		text = bytes.ReplaceAll(text, []byte("https://vendor.example"), []byte(vendorURL))
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}
