package testenv

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

var skipped = struct {
	sync.Mutex
	reasons map[string]int
}{reasons: map[string]int{}}

// Skip skips the test, and has [Main] say so.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if _, isTest := t.(*testing.T); isTest {
		skipped.Lock()
		skipped.reasons[reason]++
		skipped.Unlock()
	}
	t.Skip(reason)
}

// saySkipped writes to the terminal if there is one, since `go test ./...` hides the output of a package that passes.
func saySkipped() {
	var w io.Writer = os.Stderr
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		w = terminal
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped.reasons)) {
		_, _ = fmt.Fprintf(w, "%s skipped %d: %s\n", filepath.Base(os.Args[0]), skipped.reasons[reason], reason)
	}
}
