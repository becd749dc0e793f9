package catalog

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/larder-cache/larder/migrations"
)

// migrate brings the schema up to this program's. The caller keeps other processes from doing the same.
// A newer schema is used as it is, unless it says that this program is too old.
func (c *Catalog) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations.FS, c.dialect.name)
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
	oldest, err := one(ctx, c.read(), scalar[int64], `SELECT CAST(value AS BIGINT) FROM settings WHERE name = 'oldest_program'`)
	if err != nil {
		return err
	}
	if known < oldest {
		return fmt.Errorf("this program is too old for it: upgrade larder (the catalog needs a program that knows schema %d, and this one knows %d)", oldest, known)
	}
	return nil
}
