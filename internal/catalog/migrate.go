package catalog

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// migrations has a folder for each dialect, and the two describe the same tables. A released migration is never edited.
//
//go:embed migrations
var migrations embed.FS

// migrate brings the schema up to this program's. The caller keeps other processes from doing the same.
// A newer schema is used as it is, unless it says that this program is too old.
func (c *Catalog) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations/"+c.dialect.name)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(c.dialect.goose, c.writers, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current < known {
		if _, err := provider.Up(ctx); err != nil {
			return fmt.Errorf("migrate: %w", err)
		}
	}
	c.known = known
	return c.Ping(ctx)
}

// Ping reports whether the database answers, and whether its schema, which a newer program
// may have migrated at any time, still admits this one.
func (c *Catalog) Ping(ctx context.Context) error {
	oldest, err := one(ctx, c.read(), scalar[int64], `SELECT CAST(value AS BIGINT) FROM settings WHERE name = 'oldest_program'`)
	if err == nil && c.known < oldest {
		return fmt.Errorf("this program is too old for the catalog: upgrade larder (it knows schema %d, and the catalog needs %d)", c.known, oldest)
	}
	return err
}
