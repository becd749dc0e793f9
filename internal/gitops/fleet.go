package gitops

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// Fleet is the format of a Fleet GitOps tree.
const Fleet = "fleet"

// globalSet is the set of what default.yml lists, since that file belongs to no team.
const globalSet = "default"

var teamFolders = []string{"teams", "fleets"}

func isFleetFile(path string) bool {
	return topKeys(path, "software", "controls", "org_settings", "team_settings", "policies", "agent_options") ||
		slices.Contains(teamFolders, filepath.Base(filepath.Dir(path))) && topKeys(path, "name")
}

func claimsFleet(path string) bool {
	if !isDir(path) {
		return isFleetFile(path) && !topKeys(path, "artifacts")
	}
	files, _ := fleetFiles(path)
	return len(files) > 0 && !claimsManifest(path)
}

// fleetFiles lists the top files of a tree: default.yml and the teams'. The folder may also be that of the teams itself.
func fleetFiles(dir string) ([]string, error) {
	if absolute, err := filepath.Abs(dir); err == nil && slices.Contains(teamFolders, filepath.Base(absolute)) {
		if files, err := yamlFilesIn(dir); err != nil || slices.ContainsFunc(files, func(f string) bool { return topKeys(f, "name") }) {
			return files, err
		}
	}
	var files []string
	for _, name := range []string{"default.yml", "default.yaml"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			files = append(files, filepath.Join(dir, name))
		}
	}
	for _, folder := range teamFolders {
		more, err := yamlFilesIn(filepath.Join(dir, folder))
		if err != nil && !os.IsNotExist(err) {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}

// readFleet makes a batch of each team.
func readFleet(path string, opts Options) (*Tree, error) {
	t, files, prefix := newTree(Fleet), []string{path}, ""
	if opts.Set != "" {
		prefix = strings.TrimSuffix(opts.Set, "/") + "/"
	}
	if isDir(path) {
		var err error
		if files, err = fleetFiles(path); err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, nothingToRead(path, fleetChoices)
		}
		t.Owns = prefix
	}

	named := map[string]yamlfile.Position{}
	for _, file := range files {
		b, ok := t.readTeam(file)
		if !ok {
			continue
		}
		at := b.Locate("/set")
		if other, taken := named[b.Request.Set]; taken {
			t.faults = append(t.faults, yamlfile.Fault{Position: at, Cause: fmt.Sprintf("the name %q is taken by %s", b.Request.Set, other)})
		}
		named[b.Request.Set] = at
		b.Request.Set = prefix + b.Request.Set
		t.Batches = append(t.Batches, b)
	}
	return t, t.err()
}

const fleetChoices = "Fleet tree (default.yml, teams/ or fleets/)"

// readTeam reads a team's file, or default.yml. It reports false if the file makes no set.
func (t *Tree) readTeam(path string) (Batch, bool) {
	team := &teamReader{tree: t, file: path, Batch: newBatch(path)}
	root, ok := t.open(path, yamlfile.Position{File: path})
	if !ok {
		return Batch{}, false
	}
	top, ok := root.Mapping()
	if !ok {
		return Batch{}, false
	}
	team.readSoftware(top.Spelt("software"))
	team.readControls(top.Spelt("controls"))
	team.nameArtifacts()

	name := team.note("/set", top.Get("name"))
	text, _ := name.Text()
	text, _ = expand(strings.TrimSpace(text)) // An unset variable stays as it is written.
	switch {
	case text != "":
		team.Request.Set = text
	case top.Get("org_settings").Exists() || stem(path) == globalSet:
		team.Request.Set = globalSet
		return team.Batch, len(team.Places) > 0
	default:
		name.Faultf("a team's file needs a name")
		return Batch{}, false
	}
	return team.Batch, true
}

// stem returns a file's name without its extension.
func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
