package cache

import (
	"context"
	"errors"
	"fmt"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// storageFailure reports trouble on our own side: the catalog, the store or the temporary space.
func storageFailure(err error) *api.Failure {
	return &api.Failure{Code: api.CodeStorageError, Message: err.Error(), Retryable: true}
}

func notCached(d digest.Digest) *api.Failure {
	return &api.Failure{
		Code:     api.CodeNotCached,
		Message:  fmt.Sprintf("%s is not held, and there is no URL to fetch it from: give one, or upload the file with: larder put FILE", d),
		Expected: d,
	}
}

var codes = map[fetch.Kind]api.Code{
	fetch.Origin:   api.CodeOriginError,
	fetch.Denied:   api.CodeOriginDenied,
	fetch.Mismatch: api.CodeHashMismatch,
	fetch.TooLarge: api.CodeTooLarge,
	fetch.HTML:     api.CodeUnexpectedHTML,
	fetch.Storage:  api.CodeStorageError,
}

// OriginFailure is the failure of an artifact whose origin, shown as url, failed with e.
func OriginFailure(url string, e *fetch.Error) *api.Failure {
	return &api.Failure{Code: codes[e.Kind], URL: url, Message: fmt.Sprintf("%s: %v", url, e), Retryable: e.Retryable}
}

// explain says why u did not give the bytes wanted.
func (c *Cache) explain(ctx context.Context, u fetch.URL, want digest.Digest, e *fetch.Error) *api.Failure {
	f := OriginFailure(u.String(), e)
	if e.Kind != fetch.Mismatch {
		return f
	}
	f.Message = fmt.Sprintf("%s: %v: expected %s, got %s", u, e, want, e.Actual)
	f.Expected, f.Actual, f.Size, f.Hint = want, e.Actual, e.Size, e.Hint
	pair := catalog.Pair{URL: u.Source(), Digest: want}
	if seen, err := c.catalog.Sightings(ctx, []catalog.Pair{pair}); err == nil { // The date is only a hint.
		f.LastMatched = seen[pair].LastSeen
	}
	return f
}

// joinFailures sums up the failures of a URL and its mirrors. Wrong bytes outrank everything else.
func joinFailures(failures []*api.Failure) *api.Failure {
	lead := 0
	for i, f := range failures {
		if f.Code == api.CodeHashMismatch {
			lead = i
			break
		}
	}
	joined := *failures[lead]
	for i, f := range failures {
		if i != lead {
			joined.Message += "; " + f.Message
			joined.Retryable = joined.Retryable || f.Retryable
		}
	}
	return &joined
}

// AsFailure returns the failure that err is or, if it is none, calls it a storage error.
func AsFailure(err error) *api.Failure {
	if f, ok := errors.AsType[*api.Failure](err); ok {
		return f
	}
	return storageFailure(err)
}
