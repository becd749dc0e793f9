package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

// Client talks to one Larder service. It is safe for concurrent use.
// When the service refuses a request, the error is a [*Problem].
type Client struct {
	base  string
	token string
	http  *http.Client
}

// An Option configures a [Client].
type Option func(*Client)

// WithToken sends token with every request.
func WithToken(token string) Option { return func(c *Client) { c.token = token } }

// WithHTTPClient replaces [http.DefaultClient]. It should set no Timeout, which would cut long downloads.
func WithHTTPClient(h *http.Client) Option { return func(c *Client) { c.http = h } }

// NewClient returns a client for the service at serverURL, such as "https://larder.example".
func NewClient(serverURL string, opts ...Option) (*Client, error) {
	u, err := url.Parse(serverURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the server's address must begin with http:// or https:// and name a host")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the server's address must have no user info, query or fragment; give a token separately")
	}
	c := &Client{base: strings.TrimRight(u.String(), "/"), http: http.DefaultClient}
	for _, opt := range opts {
		opt(c)
	}
	return c, nil
}

// route builds a path from its segments, escaping each, and adds the query.
func route(query url.Values, segments ...string) string {
	var b strings.Builder
	b.WriteString("/v1")
	for _, s := range segments {
		b.WriteString("/" + url.PathEscape(s))
	}
	if len(query) > 0 {
		b.WriteString("?" + query.Encode())
	}
	return b.String()
}

func (c *Client) newRequest(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	return req, nil
}

// send returns the response to req, or the problem that it was refused with.
func (c *Client) send(req *http.Request) (*http.Response, error) {
	resp, err := c.http.Do(req)
	if err != nil {
		if ue, ok := errors.AsType[*url.Error](err); ok {
			err = ue.Err // The URL's query may hold an origin's secret.
		}
		return nil, fmt.Errorf("reach %s: %w", c.base, err)
	}
	mediaType, _, _ := strings.Cut(resp.Header.Get("Content-Type"), ";")
	failedBatch := resp.StatusCode == http.StatusUnprocessableEntity && mediaType == "application/json"
	if resp.StatusCode < http.StatusMultipleChoices || failedBatch {
		return resp, nil
	}
	defer resp.Body.Close()

	var p Problem
	if mediaType == "application/problem+json" && json.NewDecoder(resp.Body).Decode(&p) == nil {
		return nil, &p
	}
	return nil, &Problem{
		Status: resp.StatusCode,
		Title:  http.StatusText(resp.StatusCode),
		Code:   CodeUnavailable,
		Detail: fmt.Sprintf("%s answered %d, and not as Larder would: check the address and any proxy before it", c.base, resp.StatusCode),
	}
}

// receive sends req and decodes the reply.
func receive[Reply any](c *Client, req *http.Request) (*Reply, error) {
	resp, err := c.send(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply := new(Reply)
	if resp.StatusCode == http.StatusNoContent {
		return reply, nil
	}
	body, err := io.ReadAll(resp.Body)
	if err == nil {
		err = json.Unmarshal(body, reply)
	}
	if err != nil {
		return nil, fmt.Errorf("read the reply of %s: %w", c.base, err)
	}
	return reply, nil
}

// call makes a request that has no body.
func call[Reply any](ctx context.Context, c *Client, method, path string) (*Reply, error) {
	req, err := c.newRequest(ctx, method, path, nil)
	if err != nil {
		return nil, err
	}
	return receive[Reply](c, req)
}

// post sends body as JSON.
func post[Reply, Body any](ctx context.Context, c *Client, path string, body Body) (*Reply, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	req, err := c.newRequest(ctx, http.MethodPost, path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return receive[Reply](c, req)
}

func (c *Client) delete(ctx context.Context, path string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, path)
	return err
}

// paged yields the items of every page of a list. An error ends the sequence.
func paged[Page, Item any](ctx context.Context, c *Client, split func(*Page) (items []Item, next string), query url.Values, segments ...string) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		q := url.Values{"limit": {"1000"}}
		maps.Copy(q, query)
		for {
			page, err := call[Page](ctx, c, http.MethodGet, route(q, segments...))
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			items, next := split(page)
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			q.Set("cursor", next)
		}
	}
}
