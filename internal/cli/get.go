package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// getResult is what get prints under --json.
type getResult struct {
	api.Result

	Path string `json:"path,omitempty"`
}

func (a *app) getCommand() *cobra.Command {
	var hash, output string
	cmd := &cobra.Command{
		Use:   "get SHA256|URL -o FILE",
		Short: "Write one verified file",
		Long: `Get writes a blob, or what a URL serves, to FILE. A URL goes through the cache.
FILE appears only once all its bytes have been verified.`,
		Args:              cobra.MatchAll(operands(1, 1), required("output")),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			artifact, err := parseArtifact(args[0], hash, cmd.Flags().Changed("sha256"))
			if err != nil {
				return err
			}
			dir, name, err := openOutput(cmd, output)
			if err != nil {
				return err
			}
			defer dir.Close()
			return a.withClient(cmd.Context(), func(c *api.Client) error {
				result, err := a.get(cmd.Context(), c, artifact, dir, name)
				if err != nil {
					return err
				}
				return a.reportGet(result, output)
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "`FILE` to write")
	cmd.Flags().StringVar(&hash, "sha256", "", "`HASH` that the URL's bytes must have")
	return cmd
}

func parseArtifact(operand, hash string, pinned bool) (artifact api.Artifact, err error) {
	if strings.Contains(operand, "://") {
		artifact.URL = strings.TrimSpace(operand)
	} else if artifact.SHA256, err = digest.Parse(operand); err != nil {
		return artifact, fmt.Errorf("the argument is no http:// or https:// URL, and %w", err)
	}
	if pinned {
		if artifact.URL == "" {
			return artifact, errors.New("--sha256 goes with a URL, but the argument is itself a hash")
		}
		if artifact.SHA256, err = digest.Parse(hash); err != nil {
			return artifact, fmt.Errorf("--sha256: %w", err)
		}
	}
	return artifact, nil
}

// get saves an artifact as name in dir. An artifact that is not to be had is a result, not an error.
func (a *app) get(ctx context.Context, c *api.Client, artifact api.Artifact, dir *os.Root, name string) (api.Result, error) {
	// A hash alone needs no batch, and so no more than the right to read.
	result := api.Result{Name: short(artifact.SHA256), Status: api.ResultHit, SHA256: artifact.SHA256, Warnings: []api.Warning{}}
	if artifact.URL != "" {
		batch, err := a.runBatch(ctx, c, api.EnsureRequest{Artifacts: []api.Artifact{artifact}})
		if p, ok := errors.AsType[*api.Problem](err); ok && len(p.Errors) > 0 {
			err = errors.New(fieldCause(p.Errors[0]))
		}
		if err != nil {
			return result, err
		}
		if result = batch.Artifacts[0]; result.Error == nil && batch.Error != nil {
			return result, batch.Error
		} else if result.Error != nil {
			return result, nil
		}
	}
	if !artifact.SHA256.IsZero() {
		result.SHA256 = artifact.SHA256 // Verify against the user's hash, whatever the server says.
	}

	meter := a.newMeter(1)
	defer meter.close()
	var err error
	result.Size, err = saveBlob(ctx, c, result.SHA256, dir, name, &counter{meter: meter, name: name, length: result.Size})
	if result.Error = asFailure(err); result.Error != nil {
		result.Status = api.ResultFailed
		return result, nil
	}
	return result, err
}

func (a *app) reportGet(r api.Result, path string) error {
	a.reportResult(subject{}, r)
	if r.Error != nil {
		return a.fail(getResult{Result: r})
	}
	return a.show(getResult{r, path}, func() { a.stdout.linef("%s  %s", r.SHA256, path) })
}
