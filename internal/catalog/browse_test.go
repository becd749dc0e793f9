package catalog

import (
	"fmt"
	"testing"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// crowd fills a catalog with n blobs, each with a source and a place in one of n/1000 sets.
func crowd(b *testing.B, c *Catalog, n int) {
	type row struct {
		N      int           `json:"n"`
		Digest digest.Digest `json:"digest"`
		URL    string        `json:"url"`
		Key    string        `json:"key"`
	}
	for set := range n / 1000 {
		rows, entries := make([]row, 1000), make([]Entry, 1000)
		for i := range rows {
			url := fmt.Sprintf("https://vendor.example/%d/%d.pkg", set, i)
			rows[i] = row{set*1000 + i, digest.Of([]byte(url + "!")), url, SourceKey(url)}
			entries[i] = Entry{Name: fmt.Sprint(i, ".pkg"), URL: url, Digest: rows[i].Digest}
		}
		const number = `CAST(value->>'n' AS BIGINT)`
		for _, insert := range []string{
			`blobs SELECT value->>'digest', '', ` + number + `, 'a.pkg', FALSE, '', ` + number + `, 0, 0, 0`,
			`sources SELECT value->>'key', value->>'url', value->>'digest', '', '', 1, ` + number + `, FALSE`,
			`sightings SELECT value->>'key', value->>'digest', 1, 'a.pkg', 0, 0`,
		} {
			if err := c.write().exec(b.Context(), `INSERT INTO `+insert+` FROM {objects}($1)`, list(rows)); err != nil {
				b.Fatal(err)
			}
		}
		if _, err := c.Move(b.Context(), Move{Set: fmt.Sprint(set), Entries: entries}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkBrowse100k(b *testing.B) {
	for _, kind := range []string{"sqlite", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			ctx, config := b.Context(), Config{Dir: b.TempDir(), KeepRevisions: 1}
			if kind == "postgres" {
				config.PostgresURL = testenv.Postgres(b)
			}
			c, err := Open(ctx, config)
			if err != nil {
				b.Fatal(err)
			}
			defer c.Close()
			crowd(b, c, 100_000)
			deep := Mark{Number: 500}
			measure(b, "blobs", func() ([]BlobDetail, error) { return c.BlobDetails(ctx, BlobQuery{}, Mark{}, 100) })
			measure(b, "largest-late-page", func() ([]BlobDetail, error) { return c.BlobDetails(ctx, BlobQuery{Largest: true}, deep, 100) })
			measure(b, "sources", func() ([]Source, error) { return c.Sources(ctx, Mark{}, 100) })
			measure(b, "why", func() ([]Use, error) { return c.Uses(ctx, Subject{URL: "https://vendor.example/7/7.pkg"}, 0, 100) })
			measure(b, "totals", func() (Totals, error) { return c.Totals(ctx) })
			measure(b, "search-in-vain", func() (Matches, error) { return c.Search(ctx, "nothing", 25) })
		})
	}
}

func measure[Answer any](b *testing.B, name string, ask func() (Answer, error)) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			if _, err := ask(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
