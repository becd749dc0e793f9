// Package fetch turns an origin URL into a hashed temporary file. It owns what it takes
// to talk to a server that nobody vouches for: URLs, the address guard, credentials,
// proxies, redirects, timeouts, retries, resuming, parallel ranges and file names.
// It knows nothing of the catalog or the store, and never
// decides whether a download is needed.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// maxSilence is how long an origin may send nothing. A download as a whole has no deadline.
const maxSilence = 60 * time.Second

// Config is what a [Fetcher] needs.
type Config struct {
	// Spool receives the downloads. The Fetcher does not close it.
	Spool *Spool
	// AllowNets lists the non-public addresses that may be dialled.
	AllowNets []netip.Prefix
	// HostConnections limits the requests under way to one host; further downloads wait
	// their turn. Only the first half may go to splitting a download. Zero is no limit.
	HostConnections int
	// UserAgent is sent with every request.
	UserAgent string
	// Origins gives particular origins their headers and certificate authorities. Nil is none.
	Origins *Origins
}

// Request is one download.
type Request struct {
	URL URL
	// Digest is what the bytes must hash to. Zero takes whatever is served.
	Digest digest.Digest
	// Validators, if set, make the request conditional.
	Validators Validators
	// WeakValidators lets the Result hold a weak ETag, to be sent next time. It suits
	// an index, whose meaning matters more than its bytes. Resuming never relies on one.
	WeakValidators bool
	// Accept, if not empty, is sent as that header, and says that a web page will do.
	Accept string
	// Spender is whom the download is for. An origin that does not list them is Denied, at any hop.
	Spender Spender
	// Progress, if not nil, is called as bytes arrive, on the goroutine that called
	// Fetch. The total is -1 if the origin did not give one. Done falls
	// back when a download has to start anew.
	Progress func(done, total int64)
}

// Result is a complete download, or the origin's word that nothing has changed.
type Result struct {
	// File holds the bytes, and is the caller's to close. It is nil after a 304.
	File *File
	// Filename is the cleaned name from Content-Disposition, else from the final URL.
	// It may be empty, and always is after a 304.
	Filename string
	// Location is the URL that answered, after any redirects.
	Location URL
	// Validators are what to send next time.
	Validators Validators
}

// A Fetcher downloads from origins. It is safe for concurrent use.
type Fetcher struct {
	spool     *Spool
	router    *router
	hosts     *hostLimit
	userAgent string
	silence   time.Duration
	firstWait time.Duration
	split     splitPolicy
}

// New returns a Fetcher, which should be closed. It reads HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
func New(cfg Config) (*Fetcher, error) { return newFetcher(cfg, maxSilence) }

func newFetcher(cfg Config, silence time.Duration) (*Fetcher, error) {
	if cfg.Spool == nil {
		return nil, errors.New("a fetcher needs a spool")
	}
	if cfg.HostConnections < 0 {
		return nil, fmt.Errorf("connections per host must not be negative, got %d", cfg.HostConnections)
	}
	router, err := newRouter(cfg, silence)
	if err != nil {
		return nil, err
	}
	return &Fetcher{
		spool:     cfg.Spool,
		router:    router,
		hosts:     newHostLimit(cfg.HostConnections),
		userAgent: cfg.UserAgent,
		silence:   silence,
		firstWait: firstWait,
		split:     defaultSplit,
	}, nil
}

// Close drops the idle connections. Downloads under way end with their contexts.
func (f *Fetcher) Close() { f.router.closeIdle() }

// Fetch downloads req.URL, retrying, resuming and splitting it into ranges where that may help.
// A failure leaves no file behind, and its error is either the context's own or an [*Error].
func (f *Fetcher) Fetch(ctx context.Context, req Request) (Result, error) {
	if req.URL.IsZero() {
		return Result{}, &Error{Kind: Origin, Err: errors.New("there is no URL to download from")}
	}
	d := &download{fetcher: f, req: req, unframedSize: -1}
	defer d.dropTransfer()
	retries := newRetries(f.firstWait)
	for {
		result, err := d.attempt(ctx)
		if err == nil {
			return result, nil
		}
		if ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		if err := retries.wait(ctx, classify(err), d.advanced); err != nil {
			return Result{}, err
		}
	}
}
