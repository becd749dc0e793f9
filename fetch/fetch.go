// Package fetch turns an origin URL into a hashed temporary file. It owns what it takes
// to talk to a server that nobody vouches for: URLs, the address guard, redirects,
// timeouts and file names. It knows nothing of the catalog or the store, and never
// decides whether a download is needed.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	// HostConnections limits the connections to one host; further downloads wait
	// their turn. Zero is no limit.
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
	// Spender is whom the download is for. An origin that does not list them is Denied, at any hop.
	Spender Spender
	// Progress, if not nil, is called as bytes arrive, on the goroutine that called
	// Fetch. The total is -1 if the origin did not give one.
	Progress func(done, total int64)
}

// Result is a complete download, or the origin's word that nothing has changed.
type Result struct {
	// File holds the bytes, and is the caller's to close. It is nil after a 304.
	File *File
	// Filename is the cleaned name from Content-Disposition, else from the final URL.
	// It may be empty, and always is after a 304.
	Filename string
	// Validators are what to send next time.
	Validators Validators
}

// A Fetcher downloads from origins. It is safe for concurrent use.
type Fetcher struct {
	spool     *Spool
	transport *http.Transport
	userAgent string
	silence   time.Duration
}

// New returns a Fetcher, which should be closed.
func New(cfg Config) (*Fetcher, error) { return newFetcher(cfg, maxSilence) }

func newFetcher(cfg Config, silence time.Duration) (*Fetcher, error) {
	if cfg.Spool == nil {
		return nil, errors.New("a fetcher needs a spool")
	}
	if cfg.HostConnections < 0 {
		return nil, fmt.Errorf("connections per host must not be negative, got %d", cfg.HostConnections)
	}
	guard, err := newGuard(cfg.AllowNets)
	if err != nil {
		return nil, err
	}
	return &Fetcher{
		spool:     cfg.Spool,
		transport: newTransport(guard, cfg.HostConnections, silence),
		userAgent: cfg.UserAgent,
		silence:   silence,
	}, nil
}

// Close drops the idle connections. Downloads under way end with their contexts.
func (f *Fetcher) Close() { f.transport.CloseIdleConnections() }

// Fetch downloads req.URL. A failure leaves no file behind, and its error is
// either the context's own or an [*Error].
func (f *Fetcher) Fetch(ctx context.Context, req Request) (Result, error) {
	result, err := f.attempt(ctx, req)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	default:
		return Result{}, classify(err)
	}
}

// attempt makes one try, starting from the URL asked for.
func (f *Fetcher) attempt(ctx context.Context, req Request) (Result, error) {
	if req.URL.IsZero() {
		return Result{}, &Error{Kind: Origin, Err: errors.New("there is no URL to download from")}
	}
	resp, final, err := f.follow(ctx, req.URL, req.Validators)
	if err != nil {
		return Result{}, err
	}
	defer discard(resp)

	switch {
	case resp.StatusCode == http.StatusOK:
		return f.receive(req, resp, final)
	case resp.StatusCode != http.StatusNotModified || req.Validators == Validators{}:
		return Result{}, afterRedirect(statusError(resp.StatusCode), req.URL, final)
	case req.Validators.contradictedBy(resp.Header):
		// A 304 has no body, so its connection is already free for this.
		req.Validators = Validators{}
		return f.attempt(ctx, req)
	default:
		return Result{Validators: req.Validators}, nil
	}
}

// receive spools the body of a 200, and keeps it only if it is what was asked for.
func (f *Fetcher) receive(req Request, resp *http.Response, final URL) (Result, error) {
	body := &meter{r: resp.Body, total: resp.ContentLength, report: req.Progress}
	file, err := f.spool.Write(body, resp.ContentLength)
	if err != nil {
		return Result{}, err
	}
	if !req.Digest.IsZero() && file.Digest != req.Digest {
		_ = file.Close() // The mismatch is the news; a leftover goes with the spool.
		return Result{}, &Error{
			Kind: Mismatch, Actual: file.Digest, Size: file.Size,
			Err: errors.New("the origin served other bytes than the hash names"),
		}
	}
	return Result{
		File:       file,
		Filename:   filename(resp.Header, final),
		Validators: trustedValidators(resp.Header, final != req.URL),
	}, nil
}
