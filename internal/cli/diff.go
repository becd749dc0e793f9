package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/diff"
	"github.com/larder-cache/larder/internal/kube"
	"github.com/larder-cache/larder/internal/setdiff"
)

// diffResult is what diff prints under --json.
type diffResult struct {
	Artifacts []api.Change  `json:"artifacts"`
	Objects   []diff.Change `json:"objects"`
}

// A comparer is one run of diff.
type comparer struct {
	*app
	clusterFlags

	client    *api.Client // nil unless an operand needs the cache
	namespace string      // of the objects that name none
	selector  kube.Selector
	markdown  bool
}

func (a *app) diffCommand() *cobra.Command {
	c := &comparer{app: a}
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Show how two things differ",
		Long: `Diff shows what it would take to get from A to B, and exits with 1 if they differ. Each is one of:

  PATH                          manifests in a file or folder, a chart archive, an index, or a larder.yaml
  set:NAME[@REVISION]           a set
  chart:REPO/NAME@VERSION       a chart with its default values; REPO is a URL or an alias
  sha256:HEX                    a blob that is a chart, an index or manifests
  cluster:CONTEXT[/NAMESPACE]   live objects; an empty CONTEXT is the current one`,
		Example: `  larder diff cluster:prod larder.yaml
  larder diff cluster:a/cache cluster:c/cache -l app=redis
  larder diff set:production@6 set:production`,
		Args: cobra.MatchAll(operands(2, 2), apart("markdown", "json")),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.ContainsFunc(args, needsCache) {
				return c.run(cmd.Context(), args[0], args[1])
			}
			return a.withClient(cmd.Context(), func(client *api.Client) error {
				c.client = client
				return c.run(cmd.Context(), args[0], args[1])
			})
		},
	}
	c.register(cmd)
	cmd.Flags().VarP(nonEmpty(&c.namespace, "NAME"), "namespace", "n", "the namespace of objects that name none (default: the cluster operand's, or default)")
	cmd.Flags().VarP(nonEmpty(&c.selector.Labels, "LABELS"), "selector", "l", "between two clusters, only objects with these labels")
	cmd.Flags().StringSliceVar(&c.selector.Kinds, "kind", nil, "between two clusters, only objects of this `KIND` (repeats)")
	cmd.Flags().Var(nonEmpty(&c.selector.Name, "NAME"), "name", "between two clusters, only objects with this name")
	cmd.Flags().BoolVar(&c.markdown, "markdown", false, "print Markdown, for a pull request's comment")
	return cmd
}

func (c *comparer) run(ctx context.Context, a, b string) error {
	result, err := c.compare(ctx, a, b)
	if err != nil {
		return couldNotCompare(err)
	}
	result.Artifacts, result.Objects = orEmpty(result.Artifacts), orEmpty(result.Objects)
	found := difference{markdown: c.markdown}
	for _, change := range result.Artifacts {
		found.addArtifact(change, false)
	}
	found.addObjects(result.Objects)
	if err := c.show(result, func() { found.print(&c.stdout) }); err != nil {
		return err
	}
	return found.verdict()
}

func (c *comparer) compare(ctx context.Context, a, b string) (result diffResult, err error) {
	from, fromErr := c.openCluster(a)
	to, toErr := c.openCluster(b)
	switch {
	case fromErr != nil || toErr != nil:
		return result, errors.Join(fromErr, toErr)
	case from != nil && to != nil:
		result.Objects, err = c.compareClusters(ctx, from, to)
		return result, err
	case c.narrowed():
		return result, errors.New("--selector, --kind and --name choose objects between two clusters; otherwise the operand does")
	case from != nil:
		live, wanted, err := c.against(ctx, from, b)
		return diffResult{Objects: diff.Compare(live, wanted)}, err
	case to != nil:
		live, wanted, err := c.against(ctx, to, a)
		return diffResult{Objects: diff.Compare(wanted, live)}, err
	}

	c.namespace = cmp.Or(c.namespace, "default")
	x, err := c.open(ctx, a)
	if err != nil {
		return result, err
	}
	y, err := c.open(ctx, b)
	switch {
	case err != nil:
		return result, err
	case x.set != nil && y.set != nil:
		return c.compareSets(ctx, x.set, y.set)
	case x.index != nil && y.index != nil:
		return diffResult{Artifacts: compareIndexes(x.index, y.index)}, nil
	}
	if err := errors.Join(c.expand(ctx, &x), c.expand(ctx, &y)); err != nil {
		return result, err
	}
	return diffResult{Objects: diff.Compare(x.Side, y.Side)}, nil
}

// compareSets compares by artifact, and then what is inside the artifacts that differ.
func (c *comparer) compareSets(ctx context.Context, from, to *api.Set) (result diffResult, err error) {
	result.Artifacts = setdiff.Compare(from.Artifacts, to.Artifacts)
	differs := map[string]bool{}
	for _, change := range result.Artifacts {
		differs[change.Name] = change.From != change.To
	}
	differing := func(set *api.Set) operand {
		return operand{set: &api.Set{Artifacts: slices.DeleteFunc(slices.Clone(set.Artifacts), func(e api.Entry) bool { return !differs[e.Name] })}}
	}
	x, y := differing(from), differing(to)
	if err := errors.Join(c.expand(ctx, &x), c.expand(ctx, &y)); err != nil {
		return result, err
	}
	// With a chart unrendered on one side, its objects on the other would pass for added or removed.
	x.leaveOut(y.Unknown)
	y.leaveOut(x.Unknown)
	result.Objects = diff.Compare(x.Side, y.Side)
	return result, nil
}

// compareIndexes compares by chart version.
func compareIndexes(from, to *chartindex.Index) (changes []api.Change) {
	for _, chart := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(from.Charts(), to.Charts())))) {
		for _, v := range to.Versions(chart) {
			change := api.Change{Name: chart, Action: api.ActionAdd, To: v.Digest, ToVersion: v.Version}
			if old, had := from.Find(chart, v.Version); had && old.Digest == v.Digest {
				continue
			} else if had {
				change.Action, change.From, change.FromVersion = api.ActionChange, old.Digest, old.Version
				change.Warnings = []api.Warning{{Code: api.CodeHashMismatch, Message: "the digest of a published version has changed"}}
			}
			changes = append(changes, change)
		}
		for _, v := range from.Versions(chart) {
			if _, kept := to.Find(chart, v.Version); !kept {
				changes = append(changes, api.Change{Name: chart, Action: api.ActionRemove, From: v.Digest, FromVersion: v.Version})
			}
		}
	}
	return changes
}
