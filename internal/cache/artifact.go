package cache

import (
	"context"
	"io"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// Artifact is one thing asked of the cache: URLs, a hash, or both.
type Artifact struct {
	// URLs are the artifact's own URL and then its mirrors.
	URLs   []fetch.URL
	Digest digest.Digest
	Policy
	// Open, if not nil, is the way to the bytes of a pinned artifact whose URL a plain GET does not open.
	// Its errors, and those of reading, are a [*fetch.Error].
	Open func(context.Context) (body io.ReadCloser, size int64, err error)
}

// Policy is how a caller wants artifacts treated.
type Policy struct {
	// VerifyURL makes a held blob no hit until the artifact's own URL has been seen to serve it.
	VerifyURL bool
	// AllowStale takes what an unpinned URL last served when its origin fails.
	AllowStale bool
	// WeakValidators lets a weak ETag say that nothing has changed, which is enough for an index.
	WeakValidators bool
	// Accept, if not empty, asks for a page in those media types, and lets it be HTML.
	Accept  string
	Spender fetch.Spender
}

// Pinned reports whether a has a hash.
func (a Artifact) Pinned() bool { return !a.Digest.IsZero() }

// URL returns the artifact's own URL, which is zero if it has none.
func (a Artifact) URL() fetch.URL {
	if len(a.URLs) == 0 {
		return fetch.URL{}
	}
	return a.URLs[0]
}

// Identity is equal for artifacts that must have the same outcome, and so may share one download.
type Identity struct {
	url     fetch.URL
	sources string
	digest  digest.Digest
	policy  Policy
}

// Identity returns a's identity.
func (a Artifact) Identity() Identity {
	return Identity{url: a.URL(), sources: a.sources(), digest: a.Digest, policy: a.Policy}
}

// sources returns the stored forms of a's URLs, one to a line.
func (a Artifact) sources() string {
	var b strings.Builder
	for _, u := range a.URLs {
		b.WriteString(u.Source() + "\n")
	}
	return b.String()
}

// Outcome is what became of an artifact. The zero value means that nothing has yet.
type Outcome struct {
	Status api.ResultStatus
	// Blob is held, unless Failure is set.
	Blob catalog.Blob
	// Filename is what the artifact's origin called these bytes, if it is known to have served them.
	Filename string
	// Location is where redirects led, if the origin was asked by this process.
	Location fetch.URL
	Warnings []api.Warning
	Failure  *api.Failure
}

// Decided reports whether o is more than the zero value.
func (o Outcome) Decided() bool { return o.Status != "" }

func failed(f *api.Failure) Outcome { return Outcome{Status: api.ResultFailed, Failure: f} }
