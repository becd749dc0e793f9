//go:build unix

package systemtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// patience bounds every wait. It is there to end a test that hangs, and asserts nothing about speed.
const patience = 2 * time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for an event in another process, which is when observe first returns nil.
func eventually(t *testing.T, observe func() error) {
	t.Helper()
	giveUp := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := observe()
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			t.Fatalf("after %s: %v", patience, err)
		}
		time.Sleep(pause)
	}
}

func await(t *testing.T, event <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		t.Fatalf("waited %s for %s", patience, what)
	}
}

// publish puts bytes of its own at the origin, and returns the pinned artifact. Its path is its name.
func publish(origin *testenv.Origin, seed uint64, size int) api.Artifact {
	name, data := fmt.Sprintf("file-%d.bin", seed), testenv.Bytes(seed, size)
	return api.Artifact{Name: name, URL: origin.Serve(name, data), SHA256: digest.Of(data)}
}

func list(set string, artifacts ...api.Artifact) api.EnsureRequest {
	return api.EnsureRequest{Set: set, Artifacts: artifacts}
}

// submit starts a batch, and returns it when it ends or the wait has passed.
func (r *replica) submit(ctx context.Context, req api.EnsureRequest, wait time.Duration) (*api.Batch, error) {
	body, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	status, body, err := r.do(ctx, http.MethodPost, "/v1/ensure?wait="+wait.String(), http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return nil, err
	}
	if status != http.StatusOK && status != http.StatusAccepted && status != http.StatusUnprocessableEntity {
		return nil, &api.Problem{Status: status, Detail: string(body)}
	}
	batch := new(api.Batch)
	return batch, json.Unmarshal(body, batch)
}

// begin starts a batch that cannot end yet, and returns its id.
func (r *replica) begin(t *testing.T, req api.EnsureRequest) string {
	t.Helper()
	batch, err := r.submit(t.Context(), req, time.Millisecond)
	check(t, err)
	wantStatus(t, batch, api.BatchRunning)
	return batch.ID
}

// outcome waits for a batch to end.
func (r *replica) outcome(t *testing.T, id string) (batch *api.Batch) {
	t.Helper()
	eventually(t, func() (err error) {
		if batch, err = r.Batch(t.Context(), id); err == nil && batch.Status == api.BatchRunning {
			err = fmt.Errorf("batch %s is still running", id)
		}
		return err
	})
	return batch
}

// ensure runs a batch that must complete.
func (r *replica) ensure(t *testing.T, req api.EnsureRequest) *api.Batch {
	t.Helper()
	batch, err := r.submit(t.Context(), req, patience)
	check(t, err)
	wantStatus(t, batch, api.BatchCompleted)
	return batch
}

func (r *replica) do(ctx context.Context, method, path string, header http.Header, body []byte) (status int, reply []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, r.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header = header
	resp, err := r.http.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	reply, err = io.ReadAll(resp.Body)
	return resp.StatusCode, reply, err
}

func (r *replica) get(ctx context.Context, path string) (status int, reply []byte, err error) {
	return r.do(ctx, http.MethodGet, path, http.Header{}, nil)
}

func (r *replica) metric(t *testing.T, name string) float64 {
	t.Helper()
	_, page, err := r.get(t.Context(), "/metrics")
	check(t, err)
	for line := range strings.Lines(string(page)) {
		if text, ok := strings.CutPrefix(line, name+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			check(t, err)
			return value
		}
	}
	t.Fatalf("there is no metric %s", name)
	return 0
}

// wantProd checks that the set prod stands at this revision with exactly these artifacts, and that each can be downloaded.
func (r *replica) wantProd(t *testing.T, revision int, artifacts ...api.Artifact) {
	t.Helper()
	set, err := r.Set(t.Context(), "prod", 0)
	check(t, err)
	var got []api.Artifact
	for _, e := range set.Artifacts {
		got = append(got, api.Artifact{Name: e.Name, URL: e.URL, SHA256: e.SHA256})
		r.wantBlob(t, e.SHA256)
	}
	if diff := cmp.Diff(artifacts, got); diff != "" || set.Revision != revision {
		t.Errorf("prod is at revision %d, want %d; artifacts (-want +got):\n%s", set.Revision, revision, diff)
	}
}

func (r *replica) wantBlob(t *testing.T, d digest.Digest) {
	t.Helper()
	if _, err := r.Download(t.Context(), d, io.Discard); err != nil {
		t.Errorf("download: %v", err)
	}
}

func wantStatus(t *testing.T, batch *api.Batch, want api.BatchStatus) {
	t.Helper()
	if batch.Status != want {
		text, _ := json.Marshal(batch)
		t.Fatalf("want a batch that is %s, got %s", want, text)
	}
}

// wantFailure checks that a batch failed by its last artifact, and reports whether that is retryable.
func wantFailure(t *testing.T, batch *api.Batch, code api.Code) (retryable bool) {
	t.Helper()
	wantStatus(t, batch, api.BatchFailed)
	f := batch.Artifacts[len(batch.Artifacts)-1].Error
	if f == nil || f.Code != code {
		t.Fatalf("want %s, got %#v", code, f)
	}
	return f.Retryable
}

// refused reports whether err is the service's own answer with this status.
func refused(err error, status int) bool {
	p, ok := errors.AsType[*api.Problem](err)
	return ok && p.Status == status
}
