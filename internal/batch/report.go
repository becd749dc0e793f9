package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
)

// results returns the result of every item as it stands, in request order. Links are the server's to add.
func (r *run) results() []api.Result {
	r.progress.Lock()
	defer r.progress.Unlock()
	results := make([]api.Result, len(r.items))
	for i, it := range r.items {
		results[i] = it.result(r.outcomes[r.shared[i]], r.downloads[r.shared[i]])
	}
	return results
}

func (it item) result(o cache.Outcome, download *cache.Download) api.Result {
	result := api.Result{
		Name: it.name,
		URL:  it.URL().String(),
		Repo: it.ref.String(), RepoID: it.ref.ID, Chart: it.ref.Chart, Version: it.version,
		Status:   o.Status,
		Error:    o.Failure,
		Warnings: append([]api.Warning{}, o.Warnings...),
	}
	switch {
	case !o.Decided():
		result.Status = api.ResultPending
		if download != nil {
			result.BytesDone, result.Size = download.Progress()
		}
	case o.Failure == nil:
		result.SHA256, result.Size, result.Filename = o.Blob.Digest, o.Blob.Size, it.filename(o)
		if it.Accept != "" && o.Location.Source() != it.URL().Source() {
			result.Location = o.Location.String()
		}
	case it.optional && notToBeHad(o.Failure):
		result.Status = api.ResultSkipped
	}
	if it.lostUserInfo && o.Failure != nil && o.Failure.Code == api.CodeOriginError {
		f := *o.Failure
		f.Message += " (another replica took this batch over, and a password in a URL is never stored: run it again, or put the password in --origins)"
		f.Retryable, result.Error = true, &f
		result.Status = api.ResultFailed // It is to be had, so skipping it would shrink the set.
	}
	return result
}

// notToBeHad tells an artifact that is absent from one that is wrong, or that we failed to keep.
func notToBeHad(f *api.Failure) bool {
	return f.Code != api.CodeHashMismatch && f.Code != api.CodeStorageError
}

// view puts a batch's record and its results together.
func view(record catalog.Batch, results []api.Result) api.Batch {
	b := api.Batch{
		ID: record.ID, Status: api.BatchStatus(record.Status), Set: record.Set, DryRun: record.DryRun,
		Revision: record.Revision, Moved: record.Changed, Artifacts: results,
	}
	if record.Superseded {
		b.Error = &api.Failure{
			Code:    api.CodeSuperseded,
			Message: fmt.Sprintf("something accepted after this batch has already changed the set %q, so this batch has not", record.Set),
		}
	}
	return b
}

// reportProgress writes the results to the catalog now and then, for other processes to answer from.
func (r *run) reportProgress(ctx context.Context) (stop func()) {
	// A report is as long as its batch, so a long batch writes fewer of them.
	period := 500*time.Millisecond + time.Duration(len(r.items))*time.Millisecond/2
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		var last []byte
		for {
			select {
			case <-time.After(period):
			case <-ctx.Done():
				return
			}
			report, err := json.Marshal(r.results())
			// A report that fails costs only some progress shown elsewhere.
			if err == nil && !bytes.Equal(report, last) && r.catalog.ReportProgress(ctx, r.record.ID, report) == nil {
				last = report
			}
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}
