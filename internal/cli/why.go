package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

func (a *app) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "why SHA256|URL",
		Short:             "Show who uses a blob or a URL, what keeps it, and where it has been seen",
		Args:              operands(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.action(a.why),
	}
}

func (a *app) why(ctx context.Context, c *api.Client, args []string) error {
	why, err := c.Why(ctx, args[0])
	if err != nil {
		return a.failIfRefused(err)
	}
	return a.show(why, func() {
		a.stdout.table(facts(why))
		section(&a.stdout, why.Uses, []string{"SET", "REVISION", "NAME", "SHA256"}, func(u api.Use) []string {
			revision := "up to " + strconv.Itoa(u.Revision)
			if u.Current {
				revision = strconv.Itoa(u.Revision) + " (current)"
			}
			return []string{u.Set, revision, u.Name, short(u.SHA256)}
		})
		section(&a.stdout, why.History, []string{"SERVED", "FIRST SEEN", "LAST SEEN", "URL"}, func(s api.Sighting) []string {
			return []string{short(s.SHA256), moment(s.FirstSeen), moment(s.LastSeen), s.URL}
		})
		a.printDrift(why.Drift)
	})
}

func facts(why *api.Why) (rows [][]string) {
	if why.URL != "" {
		rows = append(rows, []string{"url", why.URL})
	}
	if why.SHA256.IsZero() {
		return append(rows, []string{"sha256", "nothing has been fetched from it"})
	}
	rows = append(rows, []string{"sha256", why.SHA256.String()})
	b := why.Blob
	if b == nil {
		return append(rows, []string{"held", "no"})
	}
	held := "yes"
	if b.Fault != "" {
		held = "no: it is " + string(b.Fault) + "; try: larder check --repair"
	}
	keeper := map[api.Keeper]string{
		api.KeeperSet:    "a set",
		api.KeeperIndex:  "a repository, as its index",
		api.KeeperUpload: "its upload",
		api.KeeperUse:    "use, until " + moment(b.CollectableAt),
	}
	return append(rows, [][]string{
		{"held", held},
		{"file", b.Filename + " (" + size(b.Size) + ")"},
		{"kept by", cmp.Or(keeper[b.KeptBy], string(b.KeptBy))},
		{"arrived", moment(b.CreatedAt)},
		{"last used", moment(b.UsedAt)},
		{"last hashed", moment(b.CheckedAt)},
	}...)
}
