package cache

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// leaseName is the same for all who want the same bytes.
func leaseName(a Artifact) string {
	if a.Pinned() {
		return "blob:" + a.Digest.String()
	}
	return "url:" + digest.Of([]byte(a.URL().Source())).String()
}

// A note passes an owner's failure to those who waited, so that a dead URL is not asked once for each of them.
type note struct {
	Token   string        `json:"token"` // tells this note from an earlier one that says the same
	Asked   digest.Digest `json:"asked"`
	Failure *api.Failure  `json:"failure"`
}

// asked identifies what a's owner asks of origins. Only a waiter who would ask the same shares a failure.
// It is zero, and equal to no note's, if a URL has user info: not even a hash of that is stored.
func asked(a Artifact) digest.Digest {
	if slices.ContainsFunc(a.URLs, fetch.URL.HasUserInfo) {
		return digest.Digest{}
	}
	return digest.Of(strconv.AppendBool([]byte(a.sources()), a.VerifyURL))
}

// noteFor returns the note for an attempt that ended in err, or "" if err is nothing that others would meet too.
func noteFor(lease catalog.Lease, a Artifact, err error) string {
	f, ok := errors.AsType[*api.Failure](err)
	if !ok || f.Code == api.CodeStorageError || f.Code == api.CodeOriginDenied || asked(a).IsZero() {
		return ""
	}
	text, err := json.Marshal(note{Token: lease.Token, Asked: asked(a), Failure: f})
	if err != nil {
		return ""
	}
	return string(text)
}

// await waits until a's lease is free, holding no slot and no connection meanwhile.
// If an owner who asked the same fails in that time, it returns that failure.
func (c *Cache) await(ctx context.Context, a Artifact) error {
	const soonest, latest = 5 * time.Millisecond, 250 * time.Millisecond
	name := leaseName(a)
	state, err := c.catalog.LeaseState(ctx, name)
	first := state.Note
	for pause := soonest; err == nil && state.Taken; pause = min(2*pause, latest) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		state, err = c.catalog.LeaseState(ctx, name)
		var n note
		if state.Note != first && json.Unmarshal([]byte(state.Note), &n) == nil && n.Asked == asked(a) && n.Failure != nil {
			return n.Failure
		}
	}
	return err
}
