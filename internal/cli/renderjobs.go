package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/lock"
	"github.com/larder-cache/larder/internal/render"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// maxChartSize is helm's own limit on a chart once unpacked, and so more than any archive that it would load.
const maxChartSize = 100 << 20

// renderJobs returns a job for each chart of a manifest whose versions are exact, or for those named in only.
// The charts and the values at URLs come through the cache in one batch; held spares downloading those known already.
func (a *app) renderJobs(ctx context.Context, c *api.Client, tree *gitops.Tree, only []string, held []*render.Job) ([]*render.Job, error) {
	manifest := tree.Batches[0]
	jobs, charts, err := chooseJobs(tree, only)
	if err != nil {
		return nil, err
	}

	// An ask is an artifact of the batch: a job's chart or, with a source, its values.
	type ask struct {
		job    *render.Job
		source int
	}
	var asks []ask
	var subjects []subject
	req := api.EnsureRequest{AllowStale: manifest.Request.AllowStale}
	add := func(what ask, s subject) {
		asks, subjects, req.Artifacts = append(asks, what), append(subjects, s), append(req.Artifacts, s.Artifact)
	}
	for n, job := range jobs {
		add(ask{job, -1}, subjectOf(manifest, charts[n]))
		for i, s := range job.Sources {
			if s.URL != "" {
				add(ask{job, i}, subject{Artifact: api.Artifact{URL: s.URL, SHA256: s.SHA256, Optional: s.Optional}, at: s.At})
			}
		}
	}
	batch, err := a.runBatch(ctx, c, req)
	if err != nil {
		return nil, locateSubjects(err, subjects)
	}
	for i, r := range batch.Artifacts {
		// An origin that is merely down must not make optional values drop out of what is applied.
		if r.Status == api.ResultSkipped && r.Error.Retryable {
			batch.Artifacts[i].Status, batch.Status = api.ResultFailed, api.BatchFailed
		}
		a.reportResult(subjects[i], batch.Artifacts[i])
	}
	if batch.Status != api.BatchCompleted {
		return nil, failedArtifacts(batch.Artifacts)
	}

	blobs := map[digest.Digest][]byte{}
	for _, job := range held {
		blobs[job.Chart] = job.Archive
	}
	for i, r := range batch.Artifacts {
		job, limit := asks[i].job, int64(maxChartSize)
		if asks[i].source >= 0 {
			limit = render.MaxValuesSize
		}
		if blobs[r.SHA256] == nil && r.Error == nil {
			if blobs[r.SHA256], err = downloadSmall(ctx, c, r.SHA256, r.Size, limit); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", subjects[i].at, r.Name, err)
			}
		}
		if asks[i].source >= 0 {
			job.Fetched[asks[i].source] = render.Fetched{Shown: r.URL, Data: blobs[r.SHA256]}
		} else {
			job.Chart, job.Archive = r.SHA256, blobs[r.SHA256]
		}
	}
	return slices.DeleteFunc(jobs, func(job *render.Job) bool { return job.Archive == nil }), nil // optional, and skipped
}

// chooseJobs begins a job for each chart wanted, and returns where each is in the manifest's batch.
func chooseJobs(tree *gitops.Tree, only []string) (jobs []*render.Job, at []int, err error) {
	manifest, named := tree.Batches[0], map[string]bool{}
	var faults yamlfile.Faults
	for i, chart := range manifest.Request.Artifacts {
		name := cmp.Or(chart.Name, chart.Chart)
		if chart.Chart == "" {
			continue
		}
		if named[name] {
			faults = append(faults, yamlfile.Fault{Position: manifest.Position(i), Cause: fmt.Sprintf("two charts are called %q; give each a name of its own", name)})
		}
		if named[name] = true; len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		spec := manifest.Places[i].Release
		job := &render.Job{
			Release: render.Release{Name: name, Namespace: spec.Namespace, KubeVersion: tree.KubeVersion},
			At:      manifest.Position(i), Version: chart.Version, Strategy: render.Override, Sources: spec.Sources, Fetched: map[int]render.Fetched{},
		}
		if spec.ListConcatenate {
			job.Strategy = render.ListConcatenate
		}
		jobs, at = append(jobs, job), append(at, i)
	}
	for _, name := range only {
		if !named[name] {
			return nil, nil, fmt.Errorf("--only: the manifest has no chart named %q", name)
		}
	}
	return jobs, at, faults.Err()
}

// inputFiles returns the paths of a manifest, its lock and the files of values of all its charts.
func inputFiles(tree *gitops.Tree) []string {
	paths, manifest := []string{tree.Manifest, lock.Path(tree.Manifest)}, tree.Batches[0]
	for i, chart := range manifest.Request.Artifacts {
		if chart.Chart == "" {
			continue
		}
		for _, s := range manifest.Places[i].Release.Sources {
			if s.File != "" {
				paths = append(paths, s.Path())
			}
		}
	}
	return paths
}

// downloadSmall returns a blob in memory. It is never nil.
func downloadSmall(ctx context.Context, c *api.Client, d digest.Digest, length, limit int64) ([]byte, error) {
	if length > limit {
		return nil, fmt.Errorf("its %s are over the limit of %d MiB", size(length), limit>>20)
	}
	data := bytes.NewBuffer(make([]byte, 0, length))
	_, err := c.Download(ctx, d, data)
	return data.Bytes(), err
}
