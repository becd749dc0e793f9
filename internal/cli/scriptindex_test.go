package cli

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

type indexesKey struct{}

// indexes are a script's package index, at $ORIGIN/simple, and its chart repository, at $ORIGIN/charts.
type indexes struct {
	t      *testing.T
	origin *testenv.Origin
	python *testenv.PythonIndex
	charts map[[2]string]string // entries, by chart and version
}

// pythonCommand is one of:
//
//	python add PROJECT VERSION [REQUIREMENT…]
//	python yank|remove PROJECT VERSION
//	python plain                   from now on, HTML only, with no hashes and no separate metadata
func pythonCommand(ts *testscript.TestScript, _ bool, args []string) {
	index := ts.Value(indexesKey{}).(*indexes).python
	switch args[0] {
	case "add":
		index.Add(args[1], args[2], args[3:]...)
	case "yank":
		index.Yank(args[1], args[2])
	case "remove":
		index.Remove(args[1], args[2])
	case "plain":
		index.HTMLOnly, index.NoHashes, index.NoMetadata = true, true, true
	default:
		ts.Fatalf("unknown: python %s", args[0])
	}
}

// chartCommand is "chart NAME VERSION KUBEVERSION [PATH FILE]…": it publishes a chart with those files, in place of any of that version.
func chartCommand(ts *testscript.TestScript, _ bool, args []string) {
	x, name, version := ts.Value(indexesKey{}).(*indexes), args[0], args[1]
	var files []string
	for pair := range slices.Chunk(args[3:], 2) {
		files = append(files, pair[0], ts.ReadFile(pair[1]))
	}
	archive := testenv.Chart(x.t, name, version, files...)
	x.charts[[2]string{name, version}] = fmt.Sprintf("  - {name: %s, version: %q, kubeVersion: %q, urls: [%q], digest: %q}\n",
		name, version, args[2], x.origin.Serve("/charts/"+name+"-"+version+".tgz", archive), digest.Of(archive))
	byChart := map[string]string{}
	for key, entry := range x.charts {
		byChart[key[0]] += entry
	}
	index := []byte("apiVersion: v1\nentries:\n")
	for chart, entries := range byChart {
		index = fmt.Appendf(index, "  %s:\n%s", chart, entries)
	}
	x.origin.Serve("/charts/index.yaml", index)
}
