package surface

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new to the lists in testdata")

// hold compares what the program has with what a list promises. Even -update removes nothing from the list.
func hold(t *testing.T, list string, have []string) {
	t.Helper()
	path := filepath.Join("testdata", list)
	text, err := os.ReadFile(path)
	noError(t, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(have, line) {
			t.Errorf("this was released, and is gone or has changed: %s", line)
		}
	}
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, have))))
		noError(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644))
		return
	}
	for _, line := range have {
		if !slices.Contains(promised, line) {
			t.Errorf("this is new; if it is to work for ever, run go test ./internal/surface -update: %s", line)
		}
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
