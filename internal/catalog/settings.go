package catalog

import "context"

// A Setting names one value that every process on a catalog must agree on.
type Setting string

// The settings. None changes once it has been written.
const (
	SettingID      Setting = "id"       // the catalog's identity, which its store repeats
	SettingPaired  Setting = "paired"   // present once a store has been given that identity
	SettingLinkKey Setting = "link_key" // signs links, unless the service is given keys
	SettingTokens  Setting = "tokens"   // present once a token has been made; revoking them all does not undo it
)

// Setting returns a setting's value, or ErrNotFound.
func (c *Catalog) Setting(ctx context.Context, name Setting) (string, error) {
	return one(ctx, c.read(), scalar[string], `SELECT value FROM settings WHERE name = $1`, string(name))
}

// Settle returns a setting's value, which becomes proposal if it had none.
func (c *Catalog) Settle(ctx context.Context, name Setting, proposal string) (string, error) {
	if value, err := c.Setting(ctx, name); err == nil {
		return value, nil
	}
	return one(ctx, c.write(), scalar[string], `
		INSERT INTO settings (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = settings.value
		RETURNING value`, string(name), proposal)
}
