//go:build unix

package systemtest

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// The actors of a soak. Any request may meet a replica that is dying, so only an answer can be a failure.

func (s *soak) anyReplica(random *rand.Rand) *replica {
	return s.slots[random.IntN(len(s.slots))].Load()
}

func setName(n int) string { return fmt.Sprint("set-", n%soakSets) }

func anySet(random *rand.Rand) string { return setName(random.IntN(soakSets)) }

// anyList returns a few artifacts under names that no other list has, and remembers it.
func (s *soak) anyList(random *rand.Rand) []api.Artifact {
	id := s.listed.Add(1)
	artifacts := make([]api.Artifact, 1+random.IntN(3))
	for i := range artifacts {
		artifacts[i] = s.artifacts[random.IntN(len(s.artifacts))]
		artifacts[i].Name = fmt.Sprintf("list-%d-%d", id, i)
	}
	s.lists.Store(artifacts[0].Name, slices.Clone(artifacts))
	for i := range artifacts {
		if random.IntN(4) == 0 {
			artifacts[i].SHA256 = digest.Digest{}
		}
	}
	return artifacts
}

func (s *soak) ensure(random *rand.Rand) { s.run(random, list("", s.anyList(random)...)) }

func (s *soak) moveSet(random *rand.Rand) {
	if random.IntN(4) > 0 {
		s.run(random, list(anySet(random), s.anyList(random)...))
		return
	}
	_, err := s.anyReplica(random).Rollback(s.t.Context(), anySet(random), 0)
	if err == nil {
		s.rollbacks.Add(1)
	} else if !refused(err, http.StatusNotFound) && !refused(err, http.StatusConflict) { // There may be nothing to go back to.
		s.unexpected("rollback", err)
	}
	time.Sleep(soakGrace / 4) // Revisions must outlast the grace period, or they would keep nothing.
}

// run submits a batch, and reads its blobs late in their grace period.
//
// That period runs from the batch's end, which no client sees. It cannot end before it is submitted, though,
// so a blob that is refused within the grace period from then is a broken promise for certain.
func (s *soak) run(random *rand.Rand, req api.EnsureRequest) {
	reader, readAfter := random.IntN(len(s.slots)), soakGrace/2+time.Duration(random.Int64N(int64(soakGrace*2/5)))
	submitted := time.Now()
	batch, err := s.anyReplica(random).submit(s.t.Context(), req, soakGrace/8)
	if err != nil {
		s.unexpected("ensure", err)
		return
	}
	s.work.Go(func() {
		time.Sleep(time.Until(submitted.Add(readAfter)))
		r := s.slots[reader].Load()
		if batch.Status == api.BatchRunning {
			id := batch.ID
			if batch, err = r.Batch(s.t.Context(), id); err != nil || batch.Status == api.BatchRunning {
				s.unexpected("follow a batch", err)
				s.accepted.Store(id, struct{}{})
				return
			}
		}
		s.judge(batch)
		for _, a := range batch.Artifacts {
			_, err := r.Download(s.t.Context(), a.SHA256, io.Discard)
			switch age := time.Since(submitted); {
			case age >= soakGrace && (err == nil || refused(err, http.StatusNotFound)):
				s.late.Add(1)
			case err == nil:
				s.promises.Add(1)
			default:
				s.unexpected(fmt.Sprintf("read a blob reported present, %s after its batch was submitted", age), err)
			}
		}
	})
}

// judge checks a batch that has ended. The origin never fails, so only a later batch can make it fail.
func (s *soak) judge(batch *api.Batch) {
	s.batches.Add(1)
	if batch.Moved {
		s.moves.Add(1)
	}
	if batch.Error != nil && batch.Error.Code != api.CodeSuperseded {
		s.t.Errorf("batch %s failed: %v", batch.ID, batch.Error)
	}
	want, _ := s.lists.Load(batch.Artifacts[0].Name)
	for i, a := range want.([]api.Artifact) {
		if got := batch.Artifacts[i]; got.Error != nil || got.SHA256 != a.SHA256 {
			s.t.Errorf("batch %s: %s is %s (%v) with the hash %s, want %s", batch.ID, a.Name, got.Status, got.Error, got.SHA256, a.SHA256)
		}
	}
}

// pull reads one of a set's kept revisions. A read holds a blob, so the sets take turns:
// while one rests, nothing but its revisions keeps its blobs.
func (s *soak) pull(random *rand.Rand) {
	r, name, skip := s.anyReplica(random), setName(int(time.Since(s.began)/soakGrace)), random.IntN(3)
	var number int
	for revision, err := range r.Revisions(s.t.Context(), name) {
		if number = revision.Revision; err != nil || skip == 0 {
			break
		}
		skip--
	}
	err := s.pullRevision(r, name, number)
	if !errors.Is(err, errNotKept) {
		s.unexpected("pull "+name, err)
	}
}

var errNotKept = errors.New("the revision is not kept")

// pullRevision checks that a revision is exactly a list that was submitted, and that all its blobs can be read.
func (s *soak) pullRevision(r *replica, name string, revision int) error {
	ctx := s.t.Context()
	set, err := r.Set(ctx, name, revision)
	if refused(err, http.StatusNotFound) {
		return errNotKept
	} else if err != nil {
		return err
	}
	var want []api.Artifact
	if len(set.Artifacts) > 0 {
		found, _ := s.lists.Load(set.Artifacts[0].Name)
		want, _ = found.([]api.Artifact)
	}
	same := func(e api.Entry, a api.Artifact) bool { return e.Name == a.Name && e.SHA256 == a.SHA256 }
	if len(want) == 0 || !slices.EqualFunc(set.Artifacts, want, same) {
		s.t.Errorf("%s@%d is %+v, and the list submitted was %+v", name, set.Revision, set.Artifacts, want)
	}
	for _, e := range set.Artifacts {
		_, err := r.Download(ctx, e.SHA256, io.Discard)
		if refused(err, http.StatusNotFound) {
			// A revision never comes back: if it is kept now, it was when its blob was refused.
			if _, err := r.Set(ctx, name, set.Revision); err != nil {
				return errNotKept
			}
		}
		if err != nil {
			return err
		}
	}
	s.pulls.Add(1)
	return nil
}

// collect does not leave collection to the timer, whose lease a dead replica may hold.
func (s *soak) collect(random *rand.Rand) {
	_, err := s.anyReplica(random).Collect(s.t.Context(), api.CollectRequest{OlderThan: "0s"})
	if err == nil {
		s.collections.Add(1)
	}
	s.unexpected("collect", err)
}

// unexpected fails the test if err is a refusal or wrong bytes, rather than nothing or a broken connection.
func (s *soak) unexpected(action string, err error) {
	_, refusal := errors.AsType[*api.Problem](err)
	_, wrongBytes := errors.AsType[*api.Failure](err)
	if refusal || wrongBytes {
		s.t.Errorf("%s: %v", action, err)
	}
}
