package lock

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/pypi"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// A want is an artifact of the manifest that a lock has an entry for.
type want struct {
	api.Artifact
	gitops.Spec

	index    int // in the batch
	at       yamlfile.Position
	identity Entry
	allows   func(version string) bool // nil for a plain artifact
	exact    bool
}

func (w want) name() string { return w.identity.Name }

// compare orders two of w's versions as its ecosystem does.
func (w want) compare(a, b string) int {
	if w.Package != "" {
		return pypi.Compare(a, b)
	}
	x, errX := semver.NewVersion(a)
	y, errY := semver.NewVersion(b)
	if errX != nil || errY != nil {
		return strings.Compare(a, b)
	}
	return x.Compare(y)
}

// wantsOf reads a manifest's artifacts. A repository alone is none of them, since its index is meant to change.
func wantsOf(tree *gitops.Tree) ([]want, error) {
	b := tree.Batches[0]
	var wants []want
	var faults yamlfile.Faults
	named := map[string]bool{}
	for i, a := range b.Request.Artifacts {
		if a.Repo != "" && a.Chart == "" {
			continue
		}
		w := want{Artifact: a, Spec: b.Places[i].Spec, index: i, at: b.Position(i)}
		fault := func(key string, err error) {
			if err != nil {
				faults = append(faults, yamlfile.Fault{Position: b.Locate(fmt.Sprintf("/artifacts/%d/%s", i, key)), Cause: key + ": " + err.Error()})
			}
		}
		switch {
		case a.Chart != "":
			repo, err := chartindex.RepoURL(a.Repo)
			fault("repo", err)
			w.identity = Entry{Name: cmp.Or(a.Name, a.Chart), Repo: repo, Chart: a.Chart}
			w.allows, w.exact, err = chartConstraint(a.Version)
			fault("version", err)
		case w.Package != "":
			_, err := pypi.PageURL(w.Index, w.Package)
			fault("package", err)
			w.identity = Entry{Name: cmp.Or(a.Name, w.Package), Index: strings.TrimRight(withoutUser(w.Index), "/"), Package: pypi.Normalize(w.Package)}
			constraint, err := pypi.ParseConstraint(a.Version)
			fault("version", err)
			w.allows, w.exact = constraint.Allows, constraint.Exact()
		default:
			w.identity = Entry{Name: cmp.Or(a.Name, plainName(a)), URL: withoutUser(a.URL), SHA256: a.SHA256}.identity()
		}
		if w.allows != nil {
			if named[w.name()] {
				fault("name", fmt.Errorf("two artifacts are called %q; give each a name of its own", w.name()))
			}
			named[w.name()] = true
		}
		wants = append(wants, w)
	}
	if _, err := semver.NewVersion(tree.KubeVersion); tree.KubeVersion != "" && err != nil {
		faults = append(faults, yamlfile.Fault{Position: b.Locate("/kubeVersion"), Cause: `kubeVersion must be a version such as "1.33"`})
	}
	return wants, faults.Err()
}

func plainName(a api.Artifact) string {
	u, err := url.Parse(a.URL)
	if err != nil || a.URL == "" {
		return a.SHA256.String()
	}
	return cmp.Or(strings.Trim(path.Base(u.Path), "/."), u.Host)
}
