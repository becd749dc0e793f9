package gitops

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// A chartRef is a chart version or, with a repository alone, an index.
type chartRef struct{ repo, chart, version string }

// chartCollector turns states into one batch.
type chartCollector struct {
	tree    *Tree
	batch   Batch
	aliases map[string]Repository
	written map[string]bool // the spellings of tree.Repositories
	asked   map[chartRef]bool
	folders map[string]bool // the local charts read so far, by resolved path
}

func collectCharts(t *Tree, states []*state, path string) Batch {
	c := &chartCollector{
		tree: t, batch: newBatch(path),
		aliases: map[string]Repository{}, written: map[string]bool{}, asked: map[chartRef]bool{}, folders: map[string]bool{},
	}
	// Helm has one list of aliases, so a release may use one that another file gives.
	for _, s := range states {
		for _, item := range s.repositories {
			c.declare(readRepository(s, item))
		}
	}
	for _, s := range states {
		locked := c.stateLock(s)
		for _, item := range s.releases {
			c.release(s, item, locked)
		}
	}
	return c.batch
}

func (c *chartCollector) declare(r Repository) {
	first, known := c.aliases[r.Alias]
	switch {
	case r.Alias == "" || r.Written == "" && r.Settings["managed"] == "":
		c.tree.faultf(r.At, "a repository needs a name and a url")
	case strings.ContainsAny(r.Alias, `/\`) && !r.OCI():
		c.tree.faultf(r.At, "the name %q has a slash in it, which helm refuses", r.Alias)
	case !known:
		c.aliases[r.Alias] = r
		c.use(r)
	case first.URL != r.URL:
		c.tree.faultf(r.At, "the name %q stands for %s here, but for %s at %s; helmfile would use the first for both, so rename one",
			r.Alias, r.URL, first.URL, first.At)
	default:
		r.Alias = ""
		c.use(r)
	}
}

// use lists a repository, unless it adds neither an alias nor a spelling, and asks for its index.
func (c *chartCollector) use(r Repository) {
	if r.Alias == "" && c.written[r.Written] {
		return
	}
	c.written[r.Written] = true
	c.tree.Repositories = append(c.tree.Repositories, r)
	if r.Obstacle != "" {
		c.tree.uncached(r.At, cmp.Or(r.URL, r.Alias), r.Obstacle)
	} else if !r.OCI() {
		c.ask(chartRef{repo: r.URL}, r.At)
	}
}

func (c *chartCollector) ask(ref chartRef, at yamlfile.Position) {
	if c.asked[ref] {
		return
	}
	c.asked[ref] = true
	b := &c.batch
	b.positions[artifactPointer(len(b.Places))] = at
	b.Places = append(b.Places, Place{})
	b.Request.Artifacts = append(b.Request.Artifacts, api.Artifact{Repo: ref.repo, Chart: ref.chart, Version: ref.version})
}

func (c *chartCollector) release(s *state, item yamlfile.Node, locked []chartRef) {
	fields, _ := item.Mapping()
	if installed := fields.Get("installed"); !installed.IsNull() && !installed.Bool() {
		return
	}
	c.reference(s, s.at(item), cmp.Or(textOf(fields, "chart"), textOf(fields, "directory")), textOf(fields, "version"), locked)
	for _, extra := range fields.Get("dependencies").Items() {
		fields, _ := extra.Mapping()
		c.reference(s, s.at(extra), textOf(fields, "chart"), textOf(fields, "version"), nil)
	}
}

// reference follows what a release gives as its chart.
func (c *chartCollector) reference(s *state, at yamlfile.Position, chart, version string, locked []chartRef) {
	alias, name, _ := strings.Cut(chart, "/")
	repo, known := c.aliases[alias]
	switch {
	case chart == "":
		c.tree.faultf(at, "a release needs a chart")
	case strings.HasPrefix(chart, ociScheme):
		host, path, _ := strings.Cut(strings.TrimPrefix(withoutSecrets(chart), ociScheme), "/")
		folder := path[:strings.LastIndexByte(path, '/')+1]
		repo = newRepository("", ociScheme+host+"/"+folder, at)
		c.use(repo)
		c.chart(repo, path[len(folder):], version, nil, at)
	case isRemote(chart):
		c.tree.uncached(at, withoutSecrets(chart), "it is not in a chart repository")
	case exists(beside(s.path, chart)):
		c.localChart(beside(s.path, chart))
	case known && name != "":
		c.chart(repo, name, version, locked, at)
	default:
		c.tree.uncached(at, chart, "it is neither a local chart nor in a repository that the tree names")
	}
}

// chart asks for the one version that is meant, if the files say which.
func (c *chartCollector) chart(repo Repository, name, version string, locked []chartRef, at yamlfile.Position) {
	if repo.Obstacle != "" {
		c.tree.uncached(at, name, repo.Obstacle)
		return
	}
	ref := chartRef{repo: repo.URL, chart: name}
	if repo.OCI() {
		if strings.Contains(name+version, "@") {
			c.tree.uncached(at, name, "it is named by a manifest's digest")
			return
		}
		if path, tag, tagged := strings.Cut(name, ":"); tagged {
			ref.chart, version = path, tag
		}
		if i := strings.LastIndexByte(ref.chart, '/'); i >= 0 {
			ref.repo, ref.chart = ref.repo+"/"+ref.chart[:i], ref.chart[i+1:]
		}
	}
	if ref.version = exactVersion(ref, version, locked); ref.version != "" {
		c.ask(ref, at)
	} else if version == "" {
		c.tree.uncached(at, name, "it has no version, and no lock file gives one")
	} else {
		c.tree.uncached(at, name, "its version, "+version+", is a range, and no lock file settles it")
	}
}

// exactVersion returns version if it is exact, or else the locked version that fits it, or else "".
func exactVersion(ref chartRef, version string, locked []chartRef) string {
	bare := strings.TrimSpace(strings.TrimPrefix(version, "="))
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(bare, "v")); err == nil {
		return bare
	}
	wanted, err := semver.NewConstraint(cmp.Or(version, "*"))
	if err != nil {
		return ""
	}
	for _, l := range locked {
		if v, err := semver.NewVersion(l.version); err == nil && l.chart == ref.chart && l.repo == ref.repo && wanted.Check(v) {
			return l.version
		}
	}
	return ""
}

// stateLock reads what "helmfile deps" wrote for a state.
func (c *chartCollector) stateLock(s *state) []chartRef {
	if s.built {
		return nil
	}
	name := filepath.Base(s.path)
	return c.lock(beside(s.path, cmp.Or(s.lockFile, strings.TrimSuffix(name, filepath.Ext(name))+".lock")))
}

func (c *chartCollector) lock(path string) (locked []chartRef) {
	for _, item := range c.dependencies(path) {
		fields, _ := item.Mapping()
		repo := newRepository("", textOf(fields, "repository"), item.Position())
		locked = append(locked, chartRef{repo.URL, textOf(fields, "name"), textOf(fields, "version")})
	}
	return locked
}

// dependencies returns that list of a file, if there is such a file.
func (c *chartCollector) dependencies(path string) []yamlfile.Node {
	if !exists(path) {
		return nil
	}
	root, ok := c.tree.open(path, yamlfile.Position{File: path})
	if !ok {
		return nil
	}
	top, _ := root.Mapping()
	return top.Get("dependencies").Items()
}

// localChart asks for the dependencies of the chart in a folder. Charts of apiVersion v1 keep them in requirements.yaml.
func (c *chartCollector) localChart(dir string) {
	resolved, err := RealPath(dir)
	if err != nil || c.folders[resolved] {
		return
	}
	c.folders[resolved] = true
	for _, name := range []string{"Chart", "requirements"} {
		file, locked := filepath.Join(dir, name+".yaml"), c.lock(filepath.Join(dir, name+".lock"))
		for _, item := range c.dependencies(file) {
			c.dependency(file, item, locked)
		}
	}
}

func (c *chartCollector) dependency(file string, item yamlfile.Node, locked []chartRef) {
	fields, _ := item.Mapping()
	at, name, written := item.Position(), textOf(fields, "name"), textOf(fields, "repository")
	repo, known := c.aliases[strings.TrimPrefix(strings.TrimPrefix(written, "@"), "alias:")]
	switch path, local := strings.CutPrefix(written, "file://"); {
	case written == "": // It lies in the chart's own charts folder.
		return
	case local:
		c.localChart(beside(file, path))
		return
	case known:
	case isRemote(written):
		repo = newRepository("", written, at)
		c.use(repo)
	default:
		c.tree.uncached(at, name, "the tree names no repository "+written)
		return
	}
	c.chart(repo, name, textOf(fields, "version"), locked, at)
}
