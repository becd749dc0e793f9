// Package oci reads helm charts from OCI registries. It owns references, tags, manifests and
// registry tokens. The network, with its guard and its credentials, belongs to package
// fetch, and it knows nothing of the catalog, the store or what is inside a chart.
//
// Every error is the context's own or a [*fetch.Error], and is safe to show.
package oci

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"sync"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/larder-cache/larder/internal/fetch"
)

// maxTokenCaches bounds memory. A token that is forgotten costs two more requests.
const maxTokenCaches = 4096

// A Client reads from registries. It is safe for concurrent use.
type Client struct {
	fetcher *fetch.Fetcher

	mu     sync.Mutex
	tokens map[tokenOwner]auth.Cache
}

// tokenOwner keeps a registry's token from serving another spender or another repository.
type tokenOwner struct {
	spender    fetch.Spender
	repository fetch.URL
}

// New returns a Client that sends every request through f.
func New(f *fetch.Fetcher) *Client {
	return &Client{fetcher: f, tokens: map[tokenOwner]auth.Cache{}}
}

// Open returns the bytes of a layer that Resolve gave. The caller hashes them, and
// closes the reader, which holds one of the host's connections until then.
func (c *Client) Open(ctx context.Context, l Layer, by fetch.Spender) (io.ReadCloser, error) {
	repo, err := c.repository(ctx, l.chart, by)
	if err != nil {
		return nil, err
	}
	return repo.get(ctx, blobPath(l.Digest), "*/*")
}

// repository is one chart's place in a registry, as one spender may reach it.
type repository struct {
	chart  string
	ref    registry.Reference
	url    fetch.URL
	client *auth.Client
}

func (c *Client) repository(ctx context.Context, chart string, by fetch.Spender) (*repository, error) {
	ref, err := parse(chart)
	if err != nil {
		return nil, err
	}
	if ref.Reference != "" {
		return nil, faultf("the chart's address must not hold a tag; give the version apart")
	}
	way, err := c.fetcher.Registry(ctx, ref.Registry+"/"+ref.Repository, by)
	if err != nil {
		return nil, err
	}
	ref.Registry = way.URL().Host()
	username, password, _ := way.Login()
	return &repository{chart: chart, ref: ref, url: way.URL(), client: &auth.Client{
		Client:     &http.Client{Transport: way},
		Credential: auth.StaticCredential(ref.Registry, auth.Credential{Username: username, Password: password}),
		Cache:      c.tokenCache(tokenOwner{spender: by, repository: way.URL()}),
		// The address guard judges the token service, so that --allow-net means the same everywhere.
		BlockedRealmPrefixes: []netip.Prefix{},
	}}, nil
}

func (c *Client) tokenCache(owner tokenOwner) auth.Cache {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tokens[owner] == nil {
		if len(c.tokens) >= maxTokenCaches {
			clear(c.tokens)
		}
		c.tokens[owner] = auth.NewCache()
	}
	return c.tokens[owner]
}

// get returns the body at a path within the repository. It goes round oras's own fetching,
// which for a body of no stated length sends a HEAD while still holding the host's turn.
func (r *repository) get(ctx context.Context, path, accept string) (io.ReadCloser, error) {
	scoped := auth.AppendRepositoryScope(ctx, r.ref, auth.ActionPull)
	req, err := http.NewRequestWithContext(scoped, http.MethodGet, r.url.Source()+path, nil)
	if err != nil {
		return nil, explain(ctx, err)
	}
	req.Header.Set("Accept", accept)
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, explain(ctx, err)
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, unauthorized()
	}
	return resp.Body, nil
}
