package lock

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/resolve"
)

// indexedChart is the catalog of a chart in a classic repository.
type indexedChart struct {
	r     *resolution
	want  want
	index *chartindex.Index
}

func (c *indexedChart) versions() (versions []string) {
	for _, v := range c.index.Versions(c.want.Chart) {
		if v.URL != "" {
			versions = append(versions, v.Version)
		}
	}
	return versions
}

func (c *indexedChart) entry(_ context.Context, version string) (Entry, bool, error) {
	e := c.want.identity
	v, listed := c.index.Find(e.Chart, version)
	if !listed {
		return e, false, nil
	}
	url, err := chartindex.ChartURL(e.Repo, v.URL)
	if err != nil {
		return e, true, couldNotCheck(c.want, err)
	}
	e.Version, e.URL, e.SHA256 = version, withoutUser(url), v.ArchiveDigest()
	return e, true, nil
}

func (c *indexedChart) requires(ctx context.Context, e Entry) ([]resolve.Requirement, error) {
	if v, listed := c.index.Find(e.Chart, e.Version); listed {
		return needsKubernetes(v), nil
	}
	return c.r.chartRequires(ctx, c.want, e)
}

// needsKubernetes reads a chart's kubeVersion. As with helm, one that is no range is met by nothing.
func needsKubernetes(v chartindex.Version) []resolve.Requirement {
	if v.KubeVersion == "" {
		return nil
	}
	allows, _ := semverRange(v.KubeVersion)
	return []resolve.Requirement{{On: kubernetes, Text: v.KubeVersion, Allows: func(version string) bool {
		plain, _, _ := strings.Cut(version, "-") // A vendor's suffix, as in 1.33.1-gke.100, is no pre-release.
		return allows(plain)
	}}}
}

// chartRequires reads a chart's own Chart.yaml.
func (r *resolution) chartRequires(ctx context.Context, w want, e Entry) ([]resolve.Requirement, error) {
	if r.kubeVersion == "" {
		return nil, nil
	}
	return fetchAndRead(ctx, r, w, w.as(e), func(archive *io.SectionReader) ([]resolve.Requirement, error) {
		v, err := chartindex.FromArchive(archive)
		return needsKubernetes(v), err
	})
}

// registryChart is the catalog of a chart in an OCI registry.
type registryChart struct {
	r    *resolution
	want want
	tags []string
}

func (r *resolution) openRegistry(ctx context.Context, w want) (catalog, error) {
	tags, err := r.RegistryTags(ctx, w.Repo, w.Chart)
	if err != nil && !isNotFound(err) {
		return nil, couldNotCheck(w, err)
	}
	parsed := map[string]*semver.Version{}
	tags = slices.DeleteFunc(tags, func(tag string) bool {
		// A tag such as 18.1 or latest is a moving alias of a version.
		parsed[tag], err = semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
		return err != nil
	})
	slices.SortStableFunc(tags, func(a, b string) int { return parsed[b].Compare(parsed[a]) })
	return &registryChart{r, w, tags}, nil
}

func isNotFound(err error) bool {
	p, ok := errors.AsType[*api.Problem](err)
	return ok && p.Code == api.CodeNotFound
}

func (c *registryChart) versions() []string { return c.tags }

func (c *registryChart) entry(ctx context.Context, version string) (Entry, bool, error) {
	e := c.want.identity
	archive, err := c.r.RegistryChart(ctx, e.Repo, e.Chart, version)
	if isNotFound(err) {
		return e, false, nil
	}
	if err != nil {
		return e, false, couldNotCheck(c.want, err)
	}
	e.Version, e.SHA256, e.URL = version, archive.SHA256, e.Repo+"/"+e.Chart+":"+strings.ReplaceAll(version, "+", "_")
	return e, true, nil
}

func (c *registryChart) requires(ctx context.Context, e Entry) ([]resolve.Requirement, error) {
	return c.r.chartRequires(ctx, c.want, e)
}
