package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Registry is one spender's way to one repository of an OCI registry. As an [http.RoundTripper]
// it reaches the repository, its token service and whatever they redirect to.
//
// Only the repository's own entry of the origins file lends it a credential. A registry chooses
// its token service, so with any other entry's it could collect a token meant for someone else.
type Registry struct {
	fetcher *Fetcher
	spender Spender
	base    URL
	entry   *originEntry // empty if none matches
}

// Registry returns the way to a repository, given as "host[:port]/path". It is Denied to
// a spender whom the matching origin does not list. An error is the context's own or an [*Error].
func (f *Fetcher) Registry(ctx context.Context, repository string, by Spender) (*Registry, error) {
	address := registryAddress(repository)
	secure, err := ParseURL("https://" + address)
	plain, plainErr := ParseURL("http://" + address)
	if err := cmp.Or(err, plainErr); err != nil {
		return nil, &Error{Kind: Origin, Err: err}
	}
	origins := f.router.origins
	r := &Registry{fetcher: f, spender: by, base: secure, entry: origins.lookup(secure)}
	if r.entry == nil && origins.names(plain) {
		r.base, r.entry = plain, origins.lookup(plain)
	}
	r.entry = cmp.Or(r.entry, &originEntry{})
	if err := r.entry.permit(by); err != nil {
		return nil, err
	}
	if r.base == secure && isLoopback(secure) && r.lacksTLS(ctx) {
		r.base = plain
	}
	return r, nil
}

// URL returns the repository's address, such as https://host/v2/path.
func (r *Registry) URL() URL { return r.base }

// Login returns the matching origin's username and password. They are never
// sent unless the caller puts them in a request, in answer to a challenge.
func (r *Registry) Login() (username, password string, ok bool) {
	return (&http.Request{Header: r.entry.header}).BasicAuth()
}

// lacksTLS reports whether the host answers a TLS greeting with something else.
// Any other failure is left for the real request to meet.
func (r *Registry) lacksTLS(ctx context.Context) bool {
	root := URL{scheme: r.base.scheme, host: r.base.host, target: "/v2/"}
	resp, err := r.fetcher.send(ctx, r.fetcher.hosts.enter, root, nil, func(req *http.Request) (*http.Response, error) {
		return r.fetcher.router.send(req, r.entry.roots)
	})
	if err == nil {
		discard(resp)
	}
	return errors.As(err, new(tls.RecordHeaderError))
}

// registryAddress turns "host/path" into the place of that path in the registry's API, less the scheme.
func registryAddress(repository string) string {
	host, path, _ := strings.Cut(repository, "/")
	if strings.EqualFold(host, "docker.io") {
		host = "registry-1.docker.io" // By convention the short name stands for this one.
	}
	return host + "/v2/" + path
}

func isLoopback(u URL) bool {
	name := (&url.URL{Host: u.host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && addr.IsLoopback()
}

// names reports whether any entry has u's scheme, host and port.
func (o *Origins) names(u URL) bool {
	return o != nil && slices.ContainsFunc(o.entries, func(e *originEntry) bool { return e.match.sameOrigin(u) })
}
