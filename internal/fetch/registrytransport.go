package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
)

// RoundTrip sends a GET, following redirects and retrying as a download does. The response is a 200
// or a 401, and any failure, also of reading the body, is the context's own or an [*Error].
func (r *Registry) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	start, err := ParseURL(req.URL.String())
	switch {
	case err != nil:
		return nil, &Error{Kind: Origin, Err: fmt.Errorf("the registry named a bad address: %w", err)}
	case req.Method != http.MethodGet:
		return nil, &Error{Kind: Denied, Err: fmt.Errorf("a registry is only read, so %s is refused", req.Method)}
	case r.base.scheme == "https" && start.scheme == "http":
		return nil, &Error{Kind: Denied, Err: fmt.Errorf("refused to go from an https registry to plain http at %s", start.host)}
	}
	retries := newRetries(r.fetcher.firstWait)
	for {
		resp, err := r.attempt(ctx, start, req.Header)
		if err == nil {
			resp.Body = classifiedBody{ReadCloser: resp.Body, ctx: ctx}
			return resp, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err := retries.wait(ctx, r.blame(classify(err), start), false); err != nil {
			return nil, err
		}
	}
}

func (r *Registry) attempt(ctx context.Context, start URL, header http.Header) (*http.Response, error) {
	authorized := true
	resp, final, err := followHops(start, func(at URL) (*http.Response, error) {
		header := r.headerFor(at, header)
		if authorized = authorized && r.carries(header.Get("Authorization"), start, at); !authorized {
			header.Del("Authorization")
		}
		return r.send(ctx, at, header)
	})
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusUnauthorized {
		defer discard(resp)
		return nil, afterRedirect(responseError(resp), start, final)
	}
	return resp, nil
}

// carries reports whether an Authorization meant for start may follow it to at. Helm sends one anywhere
// on the registry's host. So may a token, which the registry has scoped; a login stays within the repository.
func (r *Registry) carries(authorization string, start, at URL) bool {
	return at == start || r.inRepository(start) &&
		(r.inRepository(at) || at.sameOrigin(start) && strings.HasPrefix(authorization, "Bearer ") && authorization != r.entry.header.Get("Authorization"))
}

// headerFor adds the origin's headers, all but its login, to those of a request that it matches.
func (r *Registry) headerFor(at URL, asked http.Header) http.Header {
	header := http.Header{}
	if r.inRepository(at) || r.fetcher.router.origins.lookup(at) == r.entry {
		maps.Copy(header, r.entry.header)
		if _, _, ok := r.Login(); ok {
			header.Del("Authorization")
		}
	}
	maps.Copy(header, asked)
	return header
}

// send trusts the repository's certificate authorities at every hop that has none of its
// own: the token service and the storage lie outside its match, but are run by the same people.
func (r *Registry) send(ctx context.Context, at URL, header http.Header) (*http.Response, error) {
	roots := r.entry.roots
	if entry := r.fetcher.router.origins.lookup(at); entry != nil && !r.inRepository(at) {
		if err := entry.permit(r.spender); err != nil {
			return nil, err
		}
		if entry.roots != nil {
			roots = entry.roots
		}
	}
	return r.fetcher.send(ctx, r.fetcher.hosts.enter, at, header, func(req *http.Request) (*http.Response, error) {
		return r.fetcher.router.send(req, roots)
	})
}

func (r *Registry) inRepository(u URL) bool {
	_, plain := pathSegments(u)
	return plain && strings.HasPrefix(u.Source(), r.base.Source()+"/")
}

// blame keeps a failure of the token service from reading as the repository's own.
func (r *Registry) blame(failure *Error, asked URL) *Error {
	if r.inRepository(asked) {
		return failure
	}
	e := *failure
	e.Err = fmt.Errorf("the registry referred to %s: %w", asked.host, e.Err)
	if e.Status == http.StatusNotFound {
		e.Status = 0
	}
	return &e
}

// classifiedBody gives the failures of a body the form that those of a request have.
type classifiedBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b classifiedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case b.ctx.Err() != nil:
		return n, b.ctx.Err()
	default:
		return n, classify(err)
	}
}
