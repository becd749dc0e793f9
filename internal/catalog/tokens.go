package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// ErrTokenExists says that a token's name is taken.
var ErrTokenExists = errors.New("a token has that name already")

// Token is what is known of a token besides its hash.
type Token struct {
	Name      string
	Role      string
	Prefix    string
	CreatedAt time.Time
	ExpiresAt time.Time // zero: never
}

const tokenColumns = `name, role, prefix, created_at, expires_at`

func (t *Token) columns() columns {
	return columns{&t.Name, &t.Role, &t.Prefix, instant{&t.CreatedAt}, instant{&t.ExpiresAt}}
}

// CreateToken records a token by its hash, for a lifetime (0: for ever), and writes SettingTokens.
func (c *Catalog) CreateToken(ctx context.Context, t Token, secret digest.Digest, lifetime time.Duration) (Token, error) {
	var created Token
	err := c.transact(ctx, func(tx session) (err error) {
		created, err = one(ctx, tx, (*Token).columns, `
			INSERT INTO tokens (name, hash, role, prefix, created_at, expires_at)
			VALUES ($1, $2, $3, $4, {now}, coalesce({now} + nullif(CAST($5 AS BIGINT), 0), 0))
			ON CONFLICT (name) DO NOTHING RETURNING `+tokenColumns, t.Name, secret.String(), t.Role, t.Prefix, lifetime.Milliseconds())
		if errors.Is(err, ErrNotFound) {
			return ErrTokenExists
		}
		if err != nil {
			return err
		}
		return tx.exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, 'true') ON CONFLICT (name) DO NOTHING`, string(SettingTokens))
	})
	return created, err
}

// Token returns the unexpired token that has a hash, or ErrNotFound.
func (c *Catalog) Token(ctx context.Context, secret digest.Digest) (Token, error) {
	return one(ctx, c.read(), (*Token).columns, `
		SELECT `+tokenColumns+` FROM tokens WHERE hash = $1 AND (expires_at = 0 OR expires_at > {now})`, secret.String())
}

// Tokens returns up to limit tokens, expired ones included, whose names sort after the given one.
func (c *Catalog) Tokens(ctx context.Context, after string, limit int) ([]Token, error) {
	return all(ctx, c.read(), (*Token).columns, `SELECT `+tokenColumns+` FROM tokens WHERE name > $1 ORDER BY name LIMIT $2`, after, limit)
}

// RevokeToken forgets a token, or returns ErrNotFound.
func (c *Catalog) RevokeToken(ctx context.Context, name string) error {
	_, err := one(ctx, c.write(), scalar[string], `DELETE FROM tokens WHERE name = $1 RETURNING name`, name)
	return err
}
