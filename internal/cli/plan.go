package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/diff"
	"github.com/larder-cache/larder/internal/gitops"
)

// planResult is what plan prints under --json.
type planResult struct {
	Sets    []api.SetPlan `json:"sets"`
	Objects []diff.Change `json:"objects"`
}

func (a *app) planCommand() *cobra.Command {
	var (
		tree            treeFlags
		cluster         clusterFlags
		live, asComment bool
	)
	cmd := &cobra.Command{
		Use:   "plan [PATH]",
		Short: "Show what ensure would change",
		Long: `Plan reads PATH as ensure does, and shows what each set would gain, change and lose, and what
would be downloaded. It moves no set. With --cluster it also renders a manifest's charts, and
compares them with the live objects, which it only reads.

It exits with 1 if anything would change.`,
		Example: "  larder plan fleet-gitops --set prod\n  larder plan --cluster --context staging --markdown",
		Args:    cobra.MatchAll(operands(0, 1), apart("markdown", "json"), onlyWith("cluster", "kubeconfig", "context")),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := tree.read(a.pathOperand(args))
			switch {
			case err != nil:
				return err
			case live && t.Manifest == "":
				return errors.New("--cluster needs a larder.yaml; for other manifests, use: larder diff cluster: PATH")
			}
			ctx := cmd.Context()
			return a.withClient(ctx, func(c *api.Client) error {
				result := planResult{Objects: []diff.Change{}}
				if result.Sets, err = a.planSets(ctx, c, t); err == nil && live {
					result.Objects, err = a.planObjects(ctx, c, t, cluster)
				}
				if err != nil {
					return couldNotCompare(err)
				}
				return a.showPlan(result, asComment)
			})
		},
	}
	tree.register(a, cmd)
	tree.registerEnvironment(cmd)
	cluster.register(cmd)
	cmd.Flags().BoolVar(&live, "cluster", false, "also compare the rendered charts with the live objects")
	cmd.Flags().BoolVar(&asComment, "markdown", false, "print Markdown, for a pull request's comment")
	return cmd
}

func (a *app) planSets(ctx context.Context, c *api.Client, tree *gitops.Tree) ([]api.SetPlan, error) {
	if err := a.makeExact(ctx, c, tree); err != nil {
		return nil, err
	}
	sets := []api.SetPlan{}
	for _, b := range tree.Batches {
		plan, err := c.Plan(ctx, b.Request)
		if err != nil {
			return nil, locate(err, b)
		}
		sets = append(sets, plan.Sets...)
	}
	lost, err := orphans(ctx, c, tree)
	a.reportTree(ensureResult{Skipped: tree.Skipped, Orphans: lost})
	return sets, err
}

// planObjects compares the live objects with the charts of a manifest whose versions are exact.
func (a *app) planObjects(ctx context.Context, c *api.Client, tree *gitops.Tree, flags clusterFlags) ([]diff.Change, error) {
	cluster, err := flags.connect()
	if err != nil {
		return nil, err
	}
	wanted, err := a.renderedObjects(ctx, c, tree, flags)
	if err != nil {
		return nil, err
	}
	live, wanted, err := cluster.Counterparts(ctx, wanted, "")
	if err != nil {
		return nil, err
	}
	return orEmpty(diff.Compare(live, diff.Side{Objects: withoutAbsentTests(wanted, live), Context: live.Context})), nil
}

// renderedObjects renders the charts of a manifest whose versions are exact.
func (a *app) renderedObjects(ctx context.Context, c *api.Client, tree *gitops.Tree, flags clusterFlags) (objects []diff.Object, err error) {
	r := &renderer{app: a, renderFlags: renderFlags{clusterFlags: flags}, client: c, made: map[string]*rendering{}}
	if r.jobs, err = a.renderJobs(ctx, c, tree, nil, nil); err != nil {
		return nil, err
	}
	renderings, err := r.renderAll(ctx)
	for _, m := range renderings {
		if err == nil {
			var more []diff.Object
			more, err = diff.Parse(m.Name, []byte(m.Text), m.Namespace)
			objects = append(objects, more...)
		}
	}
	return objects, err
}

func (a *app) showPlan(result planResult, markdown bool) error {
	found := difference{markdown: markdown}
	for _, set := range result.Sets {
		switch {
		case set.Name == "":
			found.note(diff.Plain, "With no set:")
		case set.Revision == 0:
			found.note(diff.Plus, "Set %s, which is new:", set.Name)
			found.differs++
		default:
			found.note(diff.Plain, "Set %s, from revision %d:", set.Name, set.Revision)
		}
		for _, change := range set.Changes {
			found.addArtifact(change, true)
		}
	}
	found.addObjects(result.Objects)
	if err := a.show(result, func() { found.print(&a.stdout) }); err != nil {
		return err
	}
	return found.verdict()
}
