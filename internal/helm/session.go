package helm

import (
	"context"
	"sync"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
)

// A Session answers one caller. It sees one index of each repository, however many charts it asks for.
type Session struct {
	*Mirror

	policy cache.Policy
	maxAge time.Duration

	mu   sync.Mutex
	seen map[Repo]func() (index, error)
}

// ForBatch returns a session that revalidates each index once.
func (m *Mirror) ForBatch(policy cache.Policy) *Session {
	return &Session{Mirror: m, policy: policy, seen: map[Repo]func() (index, error){}}
}

// ForHelm returns a session that takes an index as fresh for its TTL, and the last good one while its origin fails.
func (m *Mirror) ForHelm(policy cache.Policy) *Session {
	policy.AllowStale = true
	s := m.ForBatch(policy)
	s.maxAge = m.IndexTTL
	return s
}

func (s *Session) indexOf(ctx context.Context, repo Repo) (index, error) {
	s.mu.Lock()
	once := s.seen[repo]
	if once == nil {
		once = sync.OnceValues(func() (index, error) { return s.index(ctx, repo, s.policy, s.maxAge) })
		s.seen[repo] = once
	}
	s.mu.Unlock()
	return once()
}

// Ensure sees to an index or a chart, which pin may pin. watch, if not nil, is shown any download of a chart.
func (s *Session) Ensure(ctx context.Context, ref Ref, pin digest.Digest, watch func(*cache.Download)) cache.Outcome {
	var outcome cache.Outcome
	var err error
	if ref.Chart == "" {
		var current index
		current, err = s.indexOf(ctx, ref.Repo)
		outcome = current.Outcome
	} else {
		outcome, err = s.chart(ctx, ref, pin, watch)
	}
	if err != nil {
		outcome = s.Cache.FallBack(ctx, cache.Artifact{Digest: pin, Policy: cache.Policy{VerifyURL: s.policy.VerifyURL}}, cache.AsFailure(err))
	}
	outcome.Filename = ref.Filename()
	return outcome
}

// Review goes over the hits on pinned charts, which needed no index. Where the repository has never been seen to
// publish that hash as that version, it adds a warning or, if URLs are to be verified, makes the outcome undecided.
func (s *Session) Review(ctx context.Context, refs []Ref, outcomes []cache.Outcome) {
	var releases []catalog.Release
	var at []int
	for i, ref := range refs {
		if ref.Chart != "" && outcomes[i].Status == api.ResultHit {
			releases, at = append(releases, ref.release(outcomes[i].Blob.Digest)), append(at, i)
		}
	}
	if len(releases) == 0 {
		return
	}
	seen, err := s.Catalog.Released(ctx, releases)
	for n, i := range at {
		outcomes[i].Filename = refs[i].Filename()
		switch {
		case seen[releases[n].Plain()]:
		case s.policy.VerifyURL || err != nil:
			outcomes[i] = cache.Outcome{}
		default:
			outcomes[i].Warnings = []api.Warning{{
				Code:    api.CodeURLUnverified,
				Message: "the hash is held, but this repository has never been seen to publish it as this version; check with --verify-urls",
			}}
		}
	}
}
