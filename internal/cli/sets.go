package cli

import (
	"context"
	"iter"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

func (a *app) setsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sets",
		Short: "List, show, roll back and delete sets",
		Args:  operands(0, 0),
		RunE:  a.action(a.listSets),
	}
	var revision int
	show := a.setCommand("show SET", "Show a set's artifacts", func(ctx context.Context, c *api.Client, name string) error {
		return a.showSet(ctx, c, name, revision)
	})
	show.Flags().Var(positive(&revision, "N", parseCount), "revision", "the revision to show (default: the current one)")
	rollback := a.setCommand("rollback SET", "Give a set an earlier revision's list, as a new revision", func(ctx context.Context, c *api.Client, name string) error {
		set, err := c.Rollback(ctx, name, revision)
		if err != nil {
			return err
		}
		return a.showMoved(set)
	})
	rollback.Flags().Var(positive(&revision, "N", parseCount), "revision", "the revision to go back to (default: the one before the current one)")
	cmd.AddCommand(
		&cobra.Command{
			Use:               "list [PREFIX]",
			Short:             "List the sets, or those whose names begin with PREFIX",
			Args:              operands(0, 1),
			ValidArgsFunction: cobra.NoFileCompletions,
			RunE:              a.action(a.listSets),
		},
		show,
		rollback,
		a.setCommand("history SET", "List a set's kept revisions, newest first", a.setHistory),
		a.setCommand("delete SET", "Delete a set with all its revisions", a.deleteSet),
	)
	return cmd
}

// setCommand makes a command whose one argument is the name of a set.
func (a *app) setCommand(use, summary string, run func(context.Context, *api.Client, string) error) *cobra.Command {
	return &cobra.Command{
		Use:               use,
		Short:             summary,
		Args:              operands(1, 1),
		ValidArgsFunction: firstArgument(a.completeSets),
		RunE:              a.action(func(ctx context.Context, c *api.Client, args []string) error { return run(ctx, c, args[0]) }),
	}
}

func (a *app) listSets(ctx context.Context, c *api.Client, args []string) error {
	prefix := ""
	if len(args) > 0 {
		prefix = args[0]
	}
	sets, err := collect(c.Sets(ctx, prefix))
	if err != nil {
		return err
	}
	return a.show(api.SetPage{Sets: sets}, func() { a.revisionTable(sets) })
}

func (a *app) setHistory(ctx context.Context, c *api.Client, name string) error {
	revisions, err := collect(c.Revisions(ctx, name))
	if err != nil {
		return err
	}
	return a.show(api.RevisionPage{Revisions: revisions}, func() { a.revisionTable(revisions) })
}

func (a *app) revisionTable(revisions []api.Revision) {
	rows := [][]string{{"SET", "REVISION", "ARTIFACTS", "SIZE", "MOVED", "BY"}}
	for _, r := range revisions {
		rows = append(rows, []string{
			r.Name, strconv.Itoa(r.Revision), strconv.Itoa(r.ArtifactCount), size(r.Size),
			moment(r.CreatedAt), r.CreatedBy,
		})
	}
	a.stdout.table(rows)
}

func (a *app) showSet(ctx context.Context, c *api.Client, name string, revision int) error {
	set, err := c.Set(ctx, name, revision)
	if err != nil {
		return err
	}
	return a.show(set, func() {
		a.stdout.linef("Set %s, revision %d", set.Name, set.Revision)
		rows := [][]string{{"NAME", "SIZE", "SHA256", "URL"}}
		for _, e := range set.Artifacts {
			rows = append(rows, []string{e.Name, size(e.Size), e.SHA256.String(), e.URL})
		}
		a.stdout.table(rows)
	})
}

func (a *app) showMoved(set *api.Set) error {
	return a.show(set, func() {
		a.stdout.linef("Set %s is at revision %d, with %s.", set.Name, set.Revision, count(len(set.Artifacts), "artifact"))
	})
}

func (a *app) deleteSet(ctx context.Context, c *api.Client, name string) error {
	if err := c.DeleteSet(ctx, name); err != nil {
		return err
	}
	return a.show(map[string]string{"deleted": name}, func() { a.stdout.linef("Deleted set %s.", name) })
}

// collect gathers a paged list. It is never nil, so that it is [] in JSON.
func collect[T any](list iter.Seq2[T, error]) ([]T, error) {
	items := []T{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
