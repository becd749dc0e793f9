package inspect

import (
	"context"
	"strconv"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/paging"
)

// markOf reads a cursor that cursorAt wrote.
func markOf(p paging.Page) (m catalog.Mark, err error) {
	if p.After == "" {
		return m, nil
	}
	number, key, ok := strings.Cut(p.After, ":")
	if m.Number, err = strconv.ParseInt(number, 10, 64); err != nil || !ok {
		return m, paging.ErrCursor
	}
	m.Key = key
	return m, nil
}

func cursorAt(m catalog.Mark) string { return strconv.FormatInt(m.Number, 10) + ":" + m.Key }

// Blobs lists blobs in an order, which is "newest" (or "") or "largest".
func (in *Inspector) Blobs(ctx context.Context, order string, onlyFaulty bool, p paging.Page) (page api.BlobPage, err error) {
	q := catalog.BlobQuery{Largest: order == "largest", Faulty: onlyFaulty}
	if !q.Largest && order != "newest" && order != "" {
		return page, invalid("order must be newest or largest")
	}
	after, err := markOf(p)
	if err != nil {
		return page, err
	}
	rows, err := in.Catalog.BlobDetails(ctx, q, after, p.Ask())
	page.Blobs, page.Next = paging.Fill(p, rows, in.showBlob, func(b catalog.BlobDetail) string { return cursorAt(q.Mark(b)) })
	return page, err
}

func (in *Inspector) showBlob(b catalog.BlobDetail) api.BlobDetail {
	shown := api.BlobDetail{
		SHA256: b.Digest, Size: b.Size, Filename: b.Filename, Fault: api.Fault(b.Fault),
		CreatedAt: b.CreatedAt, UsedAt: b.UsedAt, CheckedAt: b.CheckedAt,
	}
	switch {
	case b.InSet:
		shown.KeptBy = api.KeeperSet
	case b.IsIndex:
		shown.KeptBy = api.KeeperIndex
	case b.Uploaded:
		shown.KeptBy = api.KeeperUpload
	default:
		shown.KeptBy, shown.CollectableAt = api.KeeperUse, b.UsedAt.Add(in.Retain)
		if b.KeepUntil.After(shown.CollectableAt) {
			shown.CollectableAt = b.KeepUntil
		}
	}
	return shown
}

// Sources lists what each URL served last, the last asked first.
func (in *Inspector) Sources(ctx context.Context, p paging.Page) (sources []api.Sighting, next string, err error) {
	after, err := markOf(p)
	if err != nil {
		return nil, "", err
	}
	rows, err := in.Catalog.Sources(ctx, after, p.Ask())
	sources, next = paging.Fill(p, rows, showSource, func(s catalog.Source) string {
		return cursorAt(catalog.Mark{Number: s.CheckedAt.UnixMilli(), Key: catalog.SourceKey(s.URL)})
	})
	return sources, next, err
}

func showSource(s catalog.Source) api.Sighting {
	return showSighting(catalog.Sighting{Pair: catalog.Pair{URL: s.URL, Digest: s.Digest}, LastSeen: s.CheckedAt})
}

// Drift lists the pinned URLs that no longer serve their hashes, the latest first.
func (in *Inspector) Drift(ctx context.Context, p paging.Page) (page api.DriftPage, err error) {
	skip, err := p.Number()
	if err != nil {
		return page, err
	}
	rows, err := in.Catalog.Drifted(ctx, skip, p.Ask())
	page.Drift, page.Next = paging.FillCounting(p, skip, rows, showDrift)
	return page, err
}

func showDrift(d catalog.Drift) api.Drift {
	return api.Drift{
		URL: fetch.Mask(d.URL), SHA256: d.Digest, State: api.DriftState(d.State), Actual: d.Actual,
		Detail: d.Detail, Since: d.Since, CheckedAt: d.CheckedAt,
	}
}
