package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

func (a *app) repoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repo",
		Short: "Add, list and remove chart mirrors",
		Args:  operands(0, 0),
		RunE:  a.action(a.listRepos),
	}
	cmd.AddCommand(
		&cobra.Command{Use: "add NAME URL", Short: "Mirror a chart repository at /helm/NAME", Args: operands(2, 2), RunE: a.action(a.addRepo)},
		&cobra.Command{Use: "list", Short: "List the chart repositories, and the age of each index", Args: operands(0, 0), RunE: a.action(a.listRepos)},
		&cobra.Command{Use: "remove NAME", Short: "Remove an alias or, given its id, a repository", Args: operands(1, 1), RunE: a.action(a.removeRepo)},
	)
	return cmd
}

func (a *app) addRepo(ctx context.Context, c *api.Client, args []string) error {
	repo, err := c.AddRepo(ctx, args[0], args[1])
	if err != nil {
		return err
	}
	return a.show(repo, func() {
		how, login := "To use it", ""
		if a.server == "" {
			how = "To use it once larder serve runs on this data folder"
		} else if a.token != "" {
			login = ` --username any --password "$READ_TOKEN"`
		}
		a.stdout.linef("Mirroring %s. %s, run: helm repo add %s %s%s", repo.URL, how, args[0], shellWord(repo.MirrorURL), login)
	})
}

func (a *app) listRepos(ctx context.Context, c *api.Client, _ []string) error {
	repos, err := collect(c.Repos(ctx))
	if err != nil {
		return err
	}
	slices.SortFunc(repos, func(a, b api.Repo) int { return strings.Compare(a.URL, b.URL) })
	return a.show(api.RepoPage{Repos: repos}, func() { a.stdout.table(repoRows(repos)) })
}

func repoRows(repos []api.Repo) [][]string {
	rows := [][]string{{"REPOSITORY", "URL", "INDEX FROM", "STALE BECAUSE"}}
	for _, r := range repos {
		rows = append(rows, []string{cmp.Or(strings.Join(r.Aliases, ", "), r.ID), r.URL, humanize.RelTime(r.FreshAt, time.Now(), "ago", "ago"), r.Error})
	}
	return rows
}

func (a *app) removeRepo(ctx context.Context, c *api.Client, args []string) error {
	if err := c.RemoveRepo(ctx, args[0]); err != nil {
		return err
	}
	return a.show(map[string]string{"removed": args[0]}, func() { a.stdout.linef("Removed %s.", args[0]) })
}
