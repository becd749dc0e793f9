package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
)

type renderFlags struct {
	clusterFlags

	only                 []string
	out, exec, set       string
	valuesOnly, explain  bool
	watch, allowStale    bool
	publish, withSecrets bool
	interval             time.Duration
}

func (a *app) renderCommand() *cobra.Command {
	flags := renderFlags{interval: 5 * time.Minute}
	cmd := &cobra.Command{
		Use:   "render [PATH]",
		Short: "Render the charts of a manifest, with their values",
		Long: `Render takes each chart of a larder.yaml from the cache and renders it as helm template would,
with values from ConfigMaps, files, URLs and the manifest. It needs no helm program, and no
cluster unless a source is a ConfigMap.`,
		Example: `  larder render --only redis --values-only --explain
  larder render --watch --out manifests --exec 'kubectl apply --server-side -f -'`,
		Args: cobra.MatchAll(operands(0, 1), apart("values-only", "publish"), apart("watch", "json"),
			onlyWith("values-only", "explain"), onlyWith("publish", "publish-secrets", "set"), onlyWith("watch", "interval")),
		RunE: func(cmd *cobra.Command, args []string) error {
			r := &renderer{app: a, renderFlags: flags, path: a.pathOperand(args), made: map[string]*rendering{}}
			tree, err := r.readManifest()
			if err != nil {
				return err
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error {
				if r.client = c; flags.watch {
					return r.follow(cmd.Context(), tree)
				}
				return r.once(cmd.Context(), tree)
			})
		},
	}
	f := cmd.Flags()
	flags.register(cmd)
	f.StringArrayVar(&flags.only, "only", nil, "render just the chart `NAME` (repeats)")
	f.Var(nonEmpty(&flags.out, "DIR"), "out", "write DIR/<name>.yaml instead of printing")
	f.BoolVar(&flags.valuesOnly, "values-only", false, "give the merged values instead of the manifests")
	f.BoolVar(&flags.explain, "explain", false, "with --values-only, say which source set each key")
	f.BoolVar(&flags.watch, "watch", false, "keep running, and render a chart again when its inputs change")
	f.Var(positive(&flags.interval, "DURATION", parseDuration), "interval", "with --watch, how often unlocked versions and unpinned URLs are looked up again (default 5m)")
	f.Var(nonEmpty(&flags.exec, "CMD"), "exec", "run this shell command after each change, with what changed on its standard input")
	f.BoolVar(&flags.allowStale, "allow-stale", false, "when an index or an unpinned URL fails, take what it last served")
	f.BoolVar(&flags.publish, "publish", false, "store each rendering in the set <set>-rendered")
	f.Var(nonEmpty(&flags.set, "NAME"), "set", "with --publish, the set to use instead")
	f.BoolVar(&flags.withSecrets, "publish-secrets", false, "publish Secrets too, though every read token can then read them")
	return cmd
}

func (r *renderer) readManifest() (*gitops.Tree, error) {
	tree, err := gitops.Read(r.path, gitops.Options{Format: gitops.Manifest})
	if err != nil {
		return nil, err
	}
	tree.Batches[0].Request.AllowStale = r.allowStale
	if r.publish {
		r.publishTo, err = publishedSet(tree.Batches[0].Request.Set, r.set)
	}
	return tree, err
}

// renderResult is what render prints under --json.
type renderResult struct {
	Status     string       `json:"status"` // completed or failed
	Renderings []*rendering `json:"renderings"`
	Reasons    []string     `json:"reasons,omitempty"`
	Set        string       `json:"set,omitempty"`
	Revision   int          `json:"revision,omitempty"`
}

// once delivers all the charts or, if any fails, none.
func (r *renderer) once(ctx context.Context, tree *gitops.Tree) error {
	var changed []*rendering
	err := r.prepare(ctx, tree)
	if err == nil {
		changed, err = r.renderAll(ctx)
	}
	if err == nil {
		err = r.deliver(ctx, changed)
	}
	if reasons, ok := errors.AsType[refusedError](err); ok {
		return r.fail(renderResult{Status: "failed", Renderings: []*rendering{}, Reasons: reasons})
	}
	if err != nil {
		return err
	}
	return r.show(renderResult{Status: "completed", Renderings: changed, Set: r.publishTo, Revision: r.published}, func() {})
}
