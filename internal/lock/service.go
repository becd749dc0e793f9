package lock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// Service is the cache that everything comes through.
type Service struct {
	*api.Client
	// Run runs a batch to its end, showing its progress.
	Run func(context.Context, api.EnsureRequest) (*api.Batch, error)
}

// Failed is the error when artifacts have wrong bytes, or are certainly not to be had.
type Failed struct {
	Artifacts []int // indexes in the manifest's batch
	Results   []api.Result
}

func (f *Failed) Error() string { return f.Results[0].Name + ": " + f.Results[0].Error.Message }

// ensure runs a batch whose artifacts are on behalf of wants, one for one.
func (r *resolution) ensure(ctx context.Context, req api.EnsureRequest, wants []want) ([]api.Result, error) {
	req.AllowStale = r.opts.AllowStale
	batch, err := r.Run(ctx, req)
	if p, ok := errors.AsType[*api.Problem](err); ok && len(p.Errors) > 0 {
		var i int
		if _, err := fmt.Sscanf(p.Errors[0].Pointer, "/artifacts/%d", &i); err == nil && i >= 0 && i < len(wants) {
			return nil, fmt.Errorf("%s: %s: %s", wants[i].at, wants[i].name(), p.Errors[0].Detail)
		}
	}
	if err != nil {
		return nil, err
	}
	if batch.Error != nil {
		return nil, batch.Error
	}

	var failed Failed
	var unchecked []error
	for i, result := range batch.Artifacts {
		for _, warning := range result.Warnings {
			if warning.Code == api.CodeStale {
				r.warnings = append(r.warnings, wants[i].name()+": "+warning.Message)
			}
		}
		if result.Status != api.ResultFailed {
			continue
		}
		switch result.Name = wants[i].name(); result.Error.Code {
		case api.CodeHashMismatch, api.CodeNotFound, api.CodeNotCached:
			failed.Artifacts, failed.Results = append(failed.Artifacts, wants[i].index), append(failed.Results, result)
		default:
			unchecked = append(unchecked, couldNotCheck(wants[i], errors.New(result.Error.Message)))
		}
	}
	if len(failed.Results) > 0 {
		return nil, &failed
	}
	return batch.Artifacts, errors.Join(unchecked...)
}

func couldNotCheck(w want, err error) error {
	return fmt.Errorf("%s: could not check %s: %w", w.at, w.name(), err)
}

func (r *resolution) ensureOne(ctx context.Context, w want, a api.Artifact) (api.Result, error) {
	a.Optional = false
	results, err := r.ensure(ctx, api.EnsureRequest{Artifacts: []api.Artifact{a}}, []want{w})
	if err != nil {
		return api.Result{}, err
	}
	return results[0], nil
}

// hashOf returns the hash of what a URL serves now.
func (r *resolution) hashOf(ctx context.Context, w want, url string) (digest.Digest, error) {
	result, err := r.ensureOne(ctx, w, api.Artifact{URL: url})
	return result.SHA256, err
}

// read returns what parse makes of a held blob. What it cannot parse could not be checked.
// It goes by a temporary file, since a wheel or an index can be large.
func read[T any](ctx context.Context, r *resolution, w want, d digest.Digest, parse func(*io.SectionReader) (T, error)) (parsed T, err error) {
	file, err := os.CreateTemp("", "larder-lock-")
	if err != nil {
		return parsed, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := r.Download(ctx, d, file)
	if err == nil {
		parsed, err = parse(io.NewSectionReader(file, 0, size))
	}
	if err != nil {
		return parsed, couldNotCheck(w, err)
	}
	return parsed, nil
}

// fetchAndRead is read for an artifact that may not be held yet.
func fetchAndRead[T any](ctx context.Context, r *resolution, w want, a api.Artifact, parse func(*io.SectionReader) (T, error)) (parsed T, err error) {
	result, err := r.ensureOne(ctx, w, a)
	if err != nil {
		return parsed, err
	}
	return read(ctx, r, w, result.SHA256, parse)
}
