package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const maxRedirects = 10

// hop sends one request of a chain of redirects.
type hop func(at URL) (*http.Response, error)

// follow requests start, and each URL that it leads to. It returns the first response
// that is no redirect, and the URL that gave it.
func (f *Fetcher) follow(ctx context.Context, start URL, spender Spender, conditions http.Header) (*http.Response, URL, error) {
	return followHops(start, func(at URL) (*http.Response, error) {
		return f.get(ctx, f.hosts.enter, at, spender, conditions)
	})
}

// followIfSpare is follow, except that it fails at a host with no turn to spare.
func (f *Fetcher) followIfSpare(ctx context.Context, start URL, spender Spender, conditions http.Header) (*http.Response, URL, error) {
	return followHops(start, func(at URL) (*http.Response, error) {
		return f.get(ctx, f.hosts.enterIfSpare, at, spender, conditions)
	})
}

func followHops(start URL, send hop) (*http.Response, URL, error) {
	at := start
	for range maxRedirects + 1 {
		resp, err := send(at)
		if err != nil {
			return nil, URL{}, afterRedirect(err, start, at)
		}
		if !isRedirect(resp.StatusCode) {
			return resp, at, nil
		}
		discard(resp)
		if at, err = nextHop(start, at, resp.Header.Get("Location")); err != nil {
			return nil, URL{}, err
		}
	}
	return nil, URL{}, &Error{Kind: Origin, Err: fmt.Errorf("the origin redirected more than %d times", maxRedirects)}
}

func isRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// nextHop returns where a redirect from at leads. The user info of start goes along
// only to its own scheme, host and port.
func nextHop(start, at URL, location string) (URL, error) {
	next, err := resolve(at, location)
	if err != nil {
		return URL{}, &Error{Kind: Origin, Err: fmt.Errorf("the origin sent a bad redirect: %w", err)}
	}
	if at.scheme == "https" && next.scheme == "http" {
		return URL{}, &Error{Kind: Denied, Err: fmt.Errorf(
			"refused a redirect from https to plain http at %s; if that is acceptable, ask for the http URL itself", next.host)}
	}
	if !next.HasUserInfo() && next.sameOrigin(start) {
		next.username, next.password = start.username, start.password
	}
	return next, nil
}

var startsWithScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`)

// resolve reads a Location header, as forgiving of unescaped characters as ParseURL is.
func resolve(base URL, location string) (URL, error) {
	switch {
	case location == "":
		return URL{}, errors.New("it has no Location")
	case startsWithScheme.MatchString(location):
		return ParseURL(location)
	case strings.HasPrefix(location, "//"):
		return ParseURL(base.scheme + ":" + location)
	}
	location, _, _ = strings.Cut(location, "#")
	absolute, err := url.Parse(base.Source())
	if err == nil {
		absolute, err = absolute.Parse(escapeTarget(location))
	}
	if err != nil {
		return URL{}, errors.New("its Location is not a URL") // err would quote it, secrets and all.
	}
	return ParseURL(absolute.String())
}

// afterRedirect names the host that failed, if it is not the one that was asked.
func afterRedirect(err error, start, at URL) error {
	if at.host == start.host {
		return err
	}
	e := *classify(err)
	e.Err = fmt.Errorf("redirected to %s: %w", at.host, e.Err)
	return &e
}
