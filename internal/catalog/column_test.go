package catalog

import (
	"errors"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api/digest"
)

func TestAnyMessageIsStoredAsShortText(t *testing.T) {
	each(t, func(t *testing.T, c *Catalog) {
		ctx, message := t.Context(), "a\x00b\xff"+strings.Repeat("é", maxProse)
		b, lease, err := c.Accept(ctx, Batch{})
		b.Status, b.Cause = Failed, message
		must(c.Finish(ctx, lease, b, nil))
		err = errors.Join(err, c.RecordIndex(ctx, "id", "url", digest.Digest{}), c.RecordIndexError(ctx, "id", message),
			c.RecordDrift(ctx, Drift{Detail: message}, 0))
		if err != nil {
			t.Fatal(err)
		}
		want := "ab?" + strings.Repeat("é", (maxProse-3)/2) + "…"
		for _, query := range []string{`SELECT cause FROM batches`, `SELECT error FROM repos`, `SELECT detail FROM drift`} {
			if got := must(one(ctx, c.read(), scalar[string], query)); got != want {
				t.Errorf("%s gave %q", query, got)
			}
		}
	})
}
