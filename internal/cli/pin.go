package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// pinResult is what pin prints under --json.
type pinResult struct {
	Pins []pin `json:"pins"`
}

type pin struct {
	Name   string        `json:"name"`
	File   string        `json:"file"`
	Line   int           `json:"line"`
	Status string        `json:"status"` // unpinned, pinned, updated, unchanged, skipped or failed
	From   digest.Digest `json:"from,omitzero"`
	To     digest.Digest `json:"to,omitzero"`
	Error  *api.Failure  `json:"error,omitempty"`
}

type pinFlags struct {
	gitops.Options

	check, updateAll bool
	update           []string
}

func (a *app) pinCommand() *cobra.Command {
	var flags pinFlags
	cmd := &cobra.Command{
		Use:   "pin [PATH]",
		Short: "Write the hash of each unpinned URL into the file that names it",
		Long: `Pin downloads each unpinned URL of a larder.yaml or a Fleet tree through the cache, and writes
its hash beside it. Nothing else in the file changes. Fleet's always_download and bootstrap
packages are left alone.`,
		Example: "  larder pin .\n  larder pin . --check\n  larder pin . --update firefox",
		Args:    cobra.MatchAll(operands(0, 1), apart("check", "update", "update-all"), apart("update", "update-all")),
		RunE: func(cmd *cobra.Command, args []string) error {
			tree, err := gitops.Read(a.pathOperand(args), flags.Options)
			if err != nil {
				return err
			}
			if tree.Format == gitops.Helmfile {
				return errors.New("pin works on a larder.yaml or a Fleet tree; a helmfile has no room for a hash")
			}
			wanted, err := flags.choose(gitops.Join(tree.Batches))
			if err != nil {
				return err
			}
			if flags.check || len(wanted.Places) == 0 {
				return a.reportUnpinned(wanted)
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error { return a.pin(cmd.Context(), c, tree, wanted) })
		},
	}
	cmd.Flags().BoolVar(&flags.check, "check", false, "download nothing, and exit with 1 if anything is unpinned")
	cmd.Flags().StringArrayVar(&flags.update, "update", nil, "pin the artifact with this `NAME` or URL to what its URL serves now (repeats)")
	cmd.Flags().BoolVar(&flags.updateAll, "update-all", false, "pin every artifact to what its URL serves now")
	cmd.Flags().Var(choice(&flags.Format, gitops.Fleet, gitops.Manifest), "format", "how to read PATH (default: told from what is there)")
	return cmd
}

// label is what a person would call an artifact before the service has named it.
func label(a api.Artifact) string {
	u, err := url.Parse(a.URL)
	if a.Name != "" || err != nil {
		return a.Name
	}
	return path.Base(u.Path)
}

// choose returns the artifacts to pin, each place once.
func (f pinFlags) choose(all gitops.Batch) (gitops.Batch, error) {
	type spot struct {
		at  yamlfile.Position
		url string
	}
	chosen, matched := map[spot]bool{}, map[string]bool{}
	wanted := all.Select(func(i int) bool {
		a := all.Request.Artifacts[i]
		if !all.Places[i].Pinnable() {
			return false
		}
		asked := f.updateAll || a.SHA256.IsZero() && len(f.update) == 0
		for _, name := range []string{a.Name, a.URL, label(api.Artifact{URL: a.URL})} {
			if name != "" && slices.Contains(f.update, name) {
				asked, matched[name] = true, true
			}
		}
		here := spot{all.Position(i), a.URL}
		asked, chosen[here] = asked && !chosen[here], asked || chosen[here]
		return asked
	})
	for _, name := range f.update {
		if !matched[name] {
			return wanted, fmt.Errorf("--update: no artifact that can be pinned has the name, file name or URL %q", name)
		}
	}
	return wanted, nil
}

func (a *app) reportUnpinned(unpinned gitops.Batch) error {
	result := pinResult{Pins: []pin{}}
	for i, artifact := range unpinned.Request.Artifacts {
		at := unpinned.Position(i)
		result.Pins = append(result.Pins, pin{Name: label(artifact), File: at.File, Line: at.Line, Status: "unpinned"})
		a.complain(severityError, at, label(artifact)+": not pinned; run: "+a.onPath("larder pin"))
	}
	if len(result.Pins) > 0 {
		return a.fail(result)
	}
	return a.show(result, func() { a.stdout.linef("Everything that can be pinned is.") })
}

// pin writes the hashes of the artifacts that could be had, even if others could not.
func (a *app) pin(ctx context.Context, c *api.Client, tree *gitops.Tree, wanted gitops.Batch) error {
	req := api.EnsureRequest{Artifacts: slices.Clone(wanted.Request.Artifacts)}
	for i := range req.Artifacts {
		req.Artifacts[i].SHA256 = digest.Digest{}
	}
	batch, err := a.runBatch(ctx, c, req)
	if err != nil {
		return locate(err, wanted)
	}
	if batch.Error != nil {
		return batch.Error
	}

	result := pinResult{Pins: []pin{}}
	var rows [][]string
	for i, r := range batch.Artifacts {
		at := wanted.Position(i)
		p := pin{Name: r.Name, File: at.File, Line: at.Line, From: wanted.Request.Artifacts[i].SHA256, To: r.SHA256, Error: r.Error}
		change := p.To.String()
		switch {
		case r.Error != nil:
			p.Status, change = string(r.Status), ""
		case p.From == p.To:
			p.Status = "unchanged"
		case p.From.IsZero():
			p.Status = "pinned"
			wanted.Places[i].Pin(p.To)
		default:
			p.Status, change = "updated", p.From.String()+" -> "+change
			wanted.Places[i].Pin(p.To)
		}
		a.reportResult(subjectOf(wanted, i), r)
		result.Pins, rows = append(result.Pins, p), append(rows, []string{p.Status, p.Name, at.String(), change})
	}
	if err := writeEdits(tree); err != nil {
		return err
	}
	if err = a.show(result, func() { a.stdout.table(rows) }); batch.Status != api.BatchCompleted {
		return errors.Join(err, errFailed)
	}
	return err
}

// writeEdits writes no file unless all can be edited, and replaces each atomically.
func writeEdits(tree *gitops.Tree) error {
	edits, err := tree.Edits()
	for _, edit := range edits {
		if err == nil {
			err = writeFile(edit.Path, edit.Data)
		}
	}
	return err
}
