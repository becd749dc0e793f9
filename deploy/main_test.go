//go:build linux

// Package deploy tests the files that deploy Larder, and the procedures of docs/operating.md, against the real program.
package deploy

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/larder-cache/larder/internal/cli"
	"github.com/larder-cache/larder/internal/testenv"
)

// TestMain puts the test binary on PATH as larder, under which name it is the program.
func TestMain(m *testing.M) {
	testscript.Main(withServers{m}, map[string]func(){"larder": func() { os.Exit(cli.Main()) }})
}

type withServers struct{ m *testing.M }

func (w withServers) Run() int { return testenv.Main(w.m) }

// shell is where programs run: a folder, and variables beside the test's own.
type shell struct {
	dir string
	env []string
}

func (s shell) with(env ...string) shell { return shell{s.dir, slices.Concat(s.env, env)} }

// command hides the developer's own service from the program.
func (s shell) command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LARDER_") })
	cmd.Dir, cmd.Env = s.dir, slices.Concat(inherited, s.env)
	return cmd
}

// run returns the standard output of a program that must succeed.
func (s shell) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(t, program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, stdout, &stderr)
	}
	return string(stdout)
}

// refuse runs a program that must fail, and say why.
func (s shell) refuse(t *testing.T, why, program string, args ...string) {
	t.Helper()
	if output, err := s.command(t, program, args...).CombinedOutput(); err == nil || !strings.Contains(string(output), why) {
		t.Errorf("%s %q: got error %v, want a refusal with %q:\n%s", program, args, err, why, output)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// write puts text in a new file, and returns its path.
func write(t *testing.T, text string) string {
	t.Helper()
	path := t.TempDir() + "/file.yaml"
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
