package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
)

// publishedSet names the set of renderings, which must not be the one that ensure keeps.
func publishedSet(manifestSet, flag string) (string, error) {
	switch {
	case flag == "" && manifestSet == "":
		return "", errors.New("--publish needs a set: name one in the manifest, or with --set")
	case flag == "":
		return manifestSet + "-rendered", nil
	case flag == manifestSet:
		return "", fmt.Errorf("--set: %q is the set that ensure keeps; publish to another", flag)
	}
	return flag, nil
}

// publishAll makes the published set the last good renderings. An entry whose inputs are the same stays as it is,
// so a chart that uses random values makes no new revision; so does one that is not being rendered now.
func (r *renderer) publishAll(ctx context.Context) error {
	before := map[string]api.Entry{}
	set, err := r.client.Set(ctx, r.publishTo, 0)
	if p, ok := errors.AsType[*api.Problem](err); ok && p.Code == api.CodeNotFound {
		set, err = &api.Set{}, nil
	}
	if err != nil {
		return err
	}
	req := api.EnsureRequest{Set: r.publishTo}
	for _, e := range set.Artifacts {
		if len(e.Inputs) == 0 {
			return fmt.Errorf("the set %q holds %q, which is no rendering; publish to another with --set", r.publishTo, e.Name)
		}
		if before[e.Name] = e; r.made[e.Name] == nil && (len(r.only) > 0 || r.hasJob(e.Name)) {
			req.Artifacts = append(req.Artifacts, api.Artifact{Name: e.Name, SHA256: e.SHA256, Version: e.Version, Inputs: e.Inputs})
		}
	}
	for name, m := range r.made {
		artifact := api.Artifact{Name: name, SHA256: m.SHA256, Version: m.Version, Inputs: m.Inputs}
		if e := before[name]; e.Version == m.Version && slices.Equal(e.Inputs, m.Inputs) && r.isHeld(ctx, e) {
			artifact.SHA256 = e.SHA256
		} else if _, err := r.client.Upload(ctx, m.SHA256, strings.NewReader(m.Text), int64(len(m.Text)), api.UploadOptions{Collectable: true}); err != nil {
			return err
		}
		req.Artifacts = append(req.Artifacts, artifact)
	}

	batch, err := r.runBatch(ctx, r.client, req)
	if err != nil {
		return err
	}
	for _, result := range batch.Artifacts {
		r.reportResult(subject{}, result)
	}
	r.stderr.linef("%s", setOutcome(batch))
	if batch.Error != nil {
		return r.refuse("%s", batch.Error.Message)
	}
	if batch.Status != api.BatchCompleted {
		return failedArtifacts(batch.Artifacts)
	}
	r.published = batch.Revision
	return nil
}

func (r *renderer) isHeld(ctx context.Context, e api.Entry) bool {
	batch, err := r.client.Ensure(ctx, api.EnsureRequest{Artifacts: []api.Artifact{{SHA256: e.SHA256}}}, nil)
	return err != nil || batch.Status == api.BatchCompleted // An error is met again, and reported, by the batch that moves the set.
}
