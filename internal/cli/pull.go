package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// pullWorkers is how many files are hashed or downloaded at once.
const pullWorkers = 8

// pullResult is what pull prints under --json.
type pullResult struct {
	Set      string       `json:"set"`
	Revision int          `json:"revision"`
	Files    []pulledFile `json:"files"`
}

type pulledFile struct {
	Path   string        `json:"path"` // within the folder, with forward slashes
	Status fileStatus    `json:"status"`
	SHA256 digest.Digest `json:"sha256"`
	Error  *api.Failure  `json:"error,omitempty"`
}

type fileStatus string

const (
	fileWritten   fileStatus = "written"
	fileUnchanged fileStatus = "unchanged"
	fileRemoved   fileStatus = "removed"
	fileKept      fileStatus = "kept" // due for pruning, but changed since it was written
	fileFailed    fileStatus = "failed"
)

// failed gives f the error object that every command has. What the service did not refuse is a storage_error:
// the bytes did not reach the folder.
func (f pulledFile) failed(err error) pulledFile {
	f.Status, f.Error = fileFailed, cmp.Or(asFailure(err), &api.Failure{Code: api.CodeStorageError, Message: err.Error()})
	return f
}

func (a *app) pullCommand() *cobra.Command {
	var prune bool
	cmd := &cobra.Command{
		Use:   "pull SET DIR",
		Short: "Write a set's files to a folder",
		Long: `Pull writes each artifact of SET as DIR/<filename>, or DIR/<name>/<filename> where two
clash. It downloads only the files that differ, and replaces each atomically.
It lists what it wrote in DIR/` + recordName + `.`,
		Args: operands(2, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveFilterDirs
			}
			return a.completeSets(cmd, args, prefix)
		},
		RunE: a.action(func(ctx context.Context, c *api.Client, args []string) error {
			set, err := c.Set(ctx, args[0], 0)
			if err != nil {
				return err
			}
			files, err := a.pull(ctx, c, set.Artifacts, args[1], prune)
			if err != nil {
				return err
			}
			return a.reportPull(pullResult{set.Name, set.Revision, files})
		}),
	}
	cmd.Flags().BoolVar(&prune, "prune", false, "remove files that an earlier pull wrote and SET lacks, unless they were changed since")
	return cmd
}

func (a *app) pull(ctx context.Context, c *api.Client, entries []api.Entry, dir string, prune bool) ([]pulledFile, error) {
	paths, err := layOut(entries)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	rec, err := readRecord(root)
	if err != nil {
		return nil, err
	}

	var pruned []pulledFile
	if prune {
		pruned = rec.prune(ctx, rec.obstacles(paths))
	}
	files := a.pullFiles(ctx, c, root, entries, paths)
	if complete := rec.add(files); complete && prune {
		pruned = append(pruned, rec.prune(ctx, rec.leftovers(paths))...)
	}
	return append(files, pruned...), errors.Join(rec.save(), ctx.Err())
}

// pullFiles brings each path to its entry's bytes. One failure does not stop the rest.
func (a *app) pullFiles(ctx context.Context, c *api.Client, root *os.Root, entries []api.Entry, paths []string) []pulledFile {
	meter := a.newMeter(len(entries))
	defer meter.close()
	files := make([]pulledFile, len(entries))
	var workers errgroup.Group
	workers.SetLimit(pullWorkers)
	for i, e := range entries {
		workers.Go(func() error {
			defer meter.finish(i)
			files[i] = pullFile(ctx, c, root, e, &counter{meter: meter, index: i, name: paths[i], length: e.Size}, paths[i])
			return nil
		})
	}
	_ = workers.Wait() // Failures are in files.
	return files
}

func pullFile(ctx context.Context, c *api.Client, root *os.Root, e api.Entry, progress *counter, name string) pulledFile {
	file := pulledFile{Path: name, Status: fileUnchanged, SHA256: e.SHA256}
	if info, err := root.Lstat(name); err == nil && info.Size() == e.Size && holds(ctx, root, name, e.SHA256) {
		return file
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return file.failed(err)
	}
	if _, err := saveBlob(ctx, c, e.SHA256, root, name, progress); err != nil {
		return file.failed(err)
	}
	file.Status = fileWritten
	return file
}

func (a *app) reportPull(result pullResult) error {
	counts := map[fileStatus]int{}
	var rows [][]string
	for _, f := range result.Files {
		counts[f.Status]++
		switch f.Status {
		case fileFailed:
			a.stderr.linef("%s: %s", f.Path, f.Error.Message)
		case fileKept:
			a.stderr.linef("%s: not pruned, since it was changed after it was pulled", f.Path)
		case fileWritten, fileRemoved:
			rows = append(rows, []string{string(f.Status), f.Path})
		case fileUnchanged:
		}
	}
	err := a.show(result, func() {
		a.stdout.table(rows)
		a.stdout.linef("Set %s, revision %d: %d written, %d unchanged, %d removed, %d failed.", result.Set, result.Revision,
			counts[fileWritten], counts[fileUnchanged], counts[fileRemoved], counts[fileFailed])
	})
	if err == nil && counts[fileFailed] > 0 {
		return errFailed
	}
	return err
}
