package cache

import (
	"context"
	"fmt"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
)

// FallBack answers an artifact whose origin has failed from what is held, where the artifact allows that.
func (c *Cache) FallBack(ctx context.Context, a Artifact, f *api.Failure) Outcome {
	unreachable := f.Code == api.CodeOriginError
	switch {
	case a.Pinned() && a.VerifyURL && (unreachable || f.Code == api.CodeOriginDenied):
		a.VerifyURL = false
		if outcome := c.Hits(ctx, []Artifact{a})[0]; outcome.Status == api.ResultHit {
			outcome.Warnings = unverified("its origin could not be asked: " + f.Message)
			return outcome
		}
	case !a.Pinned() && a.AllowStale && (unreachable || f.Code == api.CodeUnexpectedHTML):
		if outcome := c.stale(ctx, a, f); outcome.Decided() {
			return outcome
		}
	}
	return failed(f)
}

// stale answers with the bytes that one of a's URLs last served. If none are held, the outcome is undecided.
func (c *Cache) stale(ctx context.Context, a Artifact, f *api.Failure) Outcome {
	var from catalog.Source
	var outcome Outcome
	known, err := c.sourcesOf(ctx, a)
	if err == nil {
		outcome, err = c.firstHeld(ctx, a, known, func(s catalog.Source) bool {
			from = s
			return true
		})
	}
	if err != nil {
		return failed(storageFailure(err))
	}
	outcome.Warnings = []api.Warning{Stale(from.CheckedAt, f.Message)}
	return outcome
}

// Stale warns that bytes are those of an earlier time, and why.
func Stale(from time.Time, why string) api.Warning {
	return api.Warning{
		Code:    api.CodeStale,
		Message: fmt.Sprintf("these are the bytes served on %s, since the origin now fails: %s", from.Format(time.DateTime+" MST"), why),
	}
}

// unverified warns that a blob is held for a URL that has never been seen to serve it. That is how
// a URL looks when someone has bumped its version and forgotten its hash.
func unverified(more string) []api.Warning {
	return []api.Warning{{
		Code:    api.CodeURLUnverified,
		Message: "the hash is held, but this URL has never been seen to serve it; " + more,
	}}
}
