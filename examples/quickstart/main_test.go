package main

import (
	"os"
	"strings"
	"testing"

	_ "github.com/larder-cache/larder/internal/cli" // So that a change to the command outdates a cached pass.
)

func TestQuickstartPrintsWhatTheREADMEShows(t *testing.T) {
	t.Setenv("LARDER_SERVER", "not an address") // The example must not use it.
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, shown, found := strings.Cut(string(readme), "```console")
	if !found {
		t.Fatal("the README shows no output")
	}
	shown, _, _ = strings.Cut(shown, "```")

	// The README leaves lines out, and cuts some short with an ellipsis.
	rest := out.String()
	for line := range strings.Lines(shown) {
		want, _, _ := strings.Cut(strings.TrimSpace(line), "…")
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("the output lacks %q, or has it out of order:\n%s", want, &out)
		}
	}
}
