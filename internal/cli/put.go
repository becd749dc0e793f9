package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

// blobResult is what put and rm print under --json.
type blobResult struct {
	api.Blob

	Error *api.Failure `json:"error,omitempty"`
}

func (a *app) putCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "put FILE",
		Short: "Upload a file and print its hash",
		Long:  "Put uploads a file that has no URL, and prints its hash. A manifest can then name it by sha256 alone.",
		Args:  operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The hash names the upload, so the bytes are read twice, which a pipe does not allow.
			if info, err := os.Stat(args[0]); err == nil && !info.Mode().IsRegular() {
				return fmt.Errorf("%s is not a regular file", args[0])
			}
			f, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer f.Close()
			return a.withClient(cmd.Context(), func(c *api.Client) error { return a.put(cmd.Context(), c, f) })
		},
	}
}

func (a *app) put(ctx context.Context, c *api.Client, f *os.File) error {
	d, length, err := hashOf(ctx, f)
	if err != nil {
		return err
	}
	meter := a.newMeter(1)
	body := io.TeeReader(io.NewSectionReader(f, 0, length), &counter{meter: meter, name: f.Name(), length: length})
	_, err = c.Upload(ctx, d, body, length, api.UploadOptions{Filename: filepath.Base(f.Name())})
	meter.close()

	result := blobResult{api.Blob{SHA256: d, Size: length}, asFailure(err)}
	if result.Error != nil {
		a.stderr.linef("%s: %s", f.Name(), result.Error.Message)
		return a.fail(result)
	}
	if err != nil {
		return err
	}
	return a.show(result, func() { a.stdout.linef("%s", d) })
}
