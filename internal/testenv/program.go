package testenv

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// howToGet covers the programs whose package is not named after them.
var howToGet = map[string]string{
	"initdb":          "apt install postgresql, or brew install postgresql",
	"postgres":        "apt install postgresql, or brew install postgresql",
	"minio":           "micromamba install -c conda-forge minio-server",
	"promtool":        "apt install prometheus",
	"systemd-analyze": "apt install systemd",
	"nginx":           "apt install nginx-light",
	"helm":            "micromamba install -c conda-forge kubernetes-helm",
}

// Program returns the path of a program, or skips the test saying how to get it.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := findProgram(name)
	need(t, err)
	return path
}

// findProgram looks on PATH, and then where Debian keeps nginx and Postgres.
func findProgram(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	if path, err := exec.LookPath(filepath.Join("/usr/sbin", name)); err == nil {
		return path, nil
	}
	if paths, _ := filepath.Glob(filepath.Join("/usr/lib/postgresql/*/bin", name)); len(paths) > 0 {
		return slices.Max(paths), nil
	}
	hint := cmp.Or(howToGet[name], "install it with your package manager")
	return "", missingError(fmt.Sprintf("%s is not on PATH (%s)", name, hint))
}
