package fetch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// firstWait doubles each time, so a steady failure takes about two seconds in all.
	firstWait = 125 * time.Millisecond
	// maxFailures is how many attempts in a row may fail without advancing.
	maxFailures = 5
	// maxUnreachable takes its place for a host that has never answered: a large batch may name it thousands of times.
	maxUnreachable = 2
	// maxAttempts ends a download that always advances and never arrives.
	maxAttempts = 100
	// maxRetryAfter is the longest wait that an origin may ask for.
	maxRetryAfter = time.Minute
)

// retries is one download's budget of attempts.
type retries struct {
	backoff            backoff.ExponentialBackOff
	attempts, failures int
	reached            bool
}

func newRetries(first time.Duration) *retries {
	return &retries{backoff: backoff.ExponentialBackOff{
		InitialInterval: first, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: maxRetryAfter,
	}}
}

// wait takes a failed attempt. It returns nil once it is time for the next, or else the error that ends the download.
func (r *retries) wait(ctx context.Context, failure *Error, advanced bool) error {
	pause, err := r.next(failure, advanced)
	if err != nil {
		return err
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *retries) next(failure *Error, advanced bool) (time.Duration, error) {
	if failure.Kind != Origin || !failure.Retryable {
		return 0, failure
	}
	r.attempts++
	r.failures++
	if advanced {
		r.failures = 0
		r.backoff.Reset()
	}
	r.reached = r.reached || !isUnreachable(failure)
	switch {
	case failure.retryAfter > maxRetryAfter:
		return 0, failure.noting("it asks for a wait of %s, and the limit is %s", failure.retryAfter.Round(time.Second), maxRetryAfter)
	case r.failures >= maxFailures, r.attempts >= maxAttempts, !r.reached && r.failures >= maxUnreachable:
		return 0, failure.noting("tried %d times", r.attempts)
	default:
		return max(r.backoff.NextBackOff(), failure.retryAfter), nil
	}
}

func (e Error) noting(format string, args ...any) *Error {
	e.Err = fmt.Errorf("%w (%s)", e.Err, fmt.Sprintf(format, args...))
	return &e
}

func isUnreachable(err error) bool {
	e, ok := errors.AsType[*net.OpError](err)
	return ok && (e.Op == "dial" || e.Op == "proxyconnect")
}

// responseError is the failure that an unwanted status stands for.
func responseError(resp *http.Response) *Error {
	e := statusError(resp.StatusCode)
	e.retryAfter = retryAfter(resp.Header)
	return e
}

// retryAfter reads Retry-After, giving zero if it makes no sense. A date is
// measured against the origin's own clock, which may differ from ours.
func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now), 0)
}
