package api

import (
	"context"
	"iter"
)

// CreateToken makes a token. The reply is the only place where its secret ever appears.
// The first token ever made turns authentication on, for good.
func (c *Client) CreateToken(ctx context.Context, req TokenRequest) (*Token, error) {
	return post[Token](ctx, c, route(nil, "tokens"), req)
}

// Tokens yields the tokens by name, without their secrets.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[Token, error] {
	return paged(ctx, c, func(p *TokenPage) ([]Token, string) { return p.Tokens, p.Next }, nil, "tokens")
}

// RevokeToken revokes a token. Every replica refuses it within ten seconds.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.delete(ctx, route(nil, "tokens", name))
}
