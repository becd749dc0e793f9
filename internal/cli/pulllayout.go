package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/larder-cache/larder/api"
)

// layOut returns each entry's path within the folder: its file name, or name/filename if anything else wants that name.
// Names are compared as macOS and Windows would, so that a set has one layout everywhere.
func layOut(entries []api.Entry) ([]string, error) {
	paths := make([]string, len(entries))
	byFilename := map[string][]int{}
	taken := []string{fold(recordName)} // top-level names that no entry's file may have
	for i, e := range entries {
		if !isSegment(e.Filename) || !isSegment(e.Name) {
			return nil, fmt.Errorf("artifact %q with file name %q cannot be written safely on this system", e.Name, e.Filename)
		}
		paths[i] = e.Filename
		key := fold(e.Filename)
		if byFilename[key] = append(byFilename[key], i); len(byFilename[key]) == 2 {
			taken = append(taken, key)
		}
	}
	// An entry that moves into a folder takes the folder's name, which may displace another.
	for next := 0; next < len(taken); next++ {
		for _, i := range byFilename[taken[next]] {
			paths[i] = entries[i].Name + "/" + entries[i].Filename
			taken = append(taken, fold(entries[i].Name))
		}
		delete(byFilename, taken[next])
	}

	owners := map[string]string{}
	for i, p := range paths {
		key, name := fold(p), entries[i].Name
		if other, clash := owners[key]; clash {
			return nil, fmt.Errorf("artifacts %q and %q would both be written as %s on some systems; rename one", other, name, p)
		}
		if strings.HasPrefix(key, fold(recordName)+"/") {
			return nil, fmt.Errorf("artifact %q has the name of pull's own record; rename it", name)
		}
		owners[key] = name
	}
	return paths, nil
}

// isSegment reports whether a name from the server is one ordinary path segment.
func isSegment(name string) bool {
	return name != "." && filepath.IsLocal(name) && !strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, isControl)
}

// fold gives the same text for names that some file system takes to be the same.
func fold(name string) string {
	return cases.Fold().String(norm.NFD.String(strings.TrimRight(name, ". ")))
}
