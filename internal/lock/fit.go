package lock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// Misfits lists the ways in which a lock no longer fits its manifest. It asks nobody.
// The error is for a manifest that is wrong in itself.
func Misfits(tree *gitops.Tree, f *File) (yamlfile.Faults, error) {
	wants, err := wantsOf(tree)
	if err != nil {
		return nil, err
	}
	var misfits yamlfile.Faults
	misfit := func(at yamlfile.Position, format string, args ...any) {
		misfits = append(misfits, yamlfile.Fault{Position: at, Cause: fmt.Sprintf(format, args...) + "; run: larder lock"})
	}
	if f.KubeVersion != tree.KubeVersion {
		misfit(tree.Batches[0].Locate("/kubeVersion"), "larder.lock was made for kubeVersion %q, not %q", f.KubeVersion, tree.KubeVersion)
	}
	locked, unused := f.byIdentity(), f.byIdentity()
	for _, w := range wants {
		e, ok := locked[w.identity]
		delete(unused, w.identity)
		switch {
		case !ok && f.skips(w):
		case !ok:
			misfit(w.at, "%s is not in larder.lock, or comes from elsewhere there", w.name())
		case w.allows != nil && !w.allows(e.Version):
			misfit(w.at, "%s is locked at %s, which the version %q rules out", w.name(), e.Version, w.Version)
		case !w.SHA256.IsZero() && w.SHA256 != e.SHA256:
			misfit(w.at, "%s is locked with another sha256", w.name())
		}
	}
	for _, e := range slices.SortedFunc(maps.Keys(unused), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) }) {
		misfit(yamlfile.Position{File: Path(tree.Manifest)}, "%s is locked, but the manifest no longer has it", e.Name)
	}
	return misfits, nil
}

// Needed reports whether a manifest leaves a choice of version, or a check of one, that only a resolution can make.
func Needed(tree *gitops.Tree) bool {
	b := tree.Batches[0]
	for i, a := range b.Request.Artifacts {
		if b.Places[i].Package != "" || a.Chart != "" && (tree.KubeVersion != "" || !oneVersion.MatchString(a.Version) || a.Version[0] == '=') {
			return true
		}
	}
	return false
}

// Apply makes the manifest's batch ask for exactly what a lock that fits it says.
func Apply(tree *gitops.Tree, f *File) error {
	wants, err := wantsOf(tree)
	locked, skipped := f.byIdentity(), map[int]bool{}
	for _, w := range wants {
		if e, ok := locked[w.identity]; ok {
			tree.Batches[0].Request.Artifacts[w.index] = w.as(e)
		} else if f.skips(w) {
			skipped[w.index] = true
		}
	}
	tree.Batches[0].Drop(skipped)
	return err
}

// as returns the artifact that w is when locked at e.
func (w want) as(e Entry) api.Artifact {
	a := w.Artifact
	a.SHA256 = e.SHA256
	switch {
	case a.Chart != "":
		a.Version = e.Version
	case w.Package != "":
		a.Name, a.Version, a.URL = e.Name, "", withUserOf(w.Index, e.URL)
	}
	return a
}

// Position returns where a manifest has the artifact that a lock would call name.
func Position(tree *gitops.Tree, name string) yamlfile.Position {
	wants, _ := wantsOf(tree)
	if i := slices.IndexFunc(wants, func(w want) bool { return w.name() == name }); i >= 0 {
		return wants[i].at
	}
	return yamlfile.Position{File: tree.Manifest}
}
