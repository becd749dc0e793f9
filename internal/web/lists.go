package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/paging"
)

// filtered is a list, and which of its tabs is chosen.
type filtered[Row any] struct {
	Tab  string
	Rows []Row
}

func blobs(ctx context.Context, v visit) (frame[filtered[api.BlobDetail]], error) {
	tab := v.query.Get("tab")
	order := "newest"
	if tab == "largest" {
		order = tab
	}
	list, err := v.Blobs(ctx, order, tab == "faulty", v.page)
	return frame[filtered[api.BlobDetail]]{Title: "Blobs", Section: "blobs", Next: v.next(list.Next), Body: filtered[api.BlobDetail]{tab, list.Blobs}}, err
}

func blob(ctx context.Context, v visit) (frame[api.Why], error) {
	why, err := v.WhyBlob(ctx, v.query.Get("sha256"), v.page)
	title := "Blob"
	if why.Blob != nil {
		title = cmp.Or(why.Blob.Filename, title)
	}
	return frame[api.Why]{Title: title, Section: "blobs", Next: v.next(why.Next), Body: why}, err
}

func sources(ctx context.Context, v visit) (frame[[]api.Sighting], error) {
	list, next, err := v.Sources(ctx, v.page)
	return frame[[]api.Sighting]{Title: "Sources", Section: "sources", Next: v.next(next), Body: list}, err
}

func source(ctx context.Context, v visit) (frame[api.Why], error) {
	why, err := v.WhySource(ctx, v.query.Get("id"), v.page)
	return frame[api.Why]{Title: why.URL, Section: "sources", Next: v.next(why.Next), Body: why}, err
}

func drift(ctx context.Context, v visit) (frame[[]api.Drift], error) {
	list, err := v.Drift(ctx, v.page)
	return frame[[]api.Drift]{Title: "Drifted URLs", Section: "sources", Next: v.next(list.Next), Body: list.Drift}, err
}

func repos(ctx context.Context, v visit) (frame[filtered[api.Repo]], error) {
	tab := v.query.Get("tab")
	list, err := v.Repos(ctx, v.base, tab == "stale", v.page)
	return frame[filtered[api.Repo]]{Title: "Repositories", Section: "repos", Next: v.next(list.Next), Body: filtered[api.Repo]{tab, list.Repos}}, err
}

func batches(ctx context.Context, v visit) (frame[filtered[api.BatchSummary]], error) {
	tab := v.query.Get("tab")
	list, err := v.Batches(ctx, tab == "failed", v.page)
	return frame[filtered[api.BatchSummary]]{
		Title: "Batches", Section: "batches", Next: v.next(list.Next), Body: filtered[api.BatchSummary]{tab, list.Batches},
	}, err
}

type batchBody struct {
	api.BatchSummary
	Results []api.Result
}

func batch(ctx context.Context, v visit) (f frame[batchBody], err error) {
	summary, results, err := v.Batch(ctx, v.query.Get("id"))
	if err != nil {
		return f, err
	}
	slices.SortStableFunc(results, func(a, b api.Result) int { return cmp.Compare(concern(b), concern(a)) })
	results, next, err := paging.Cut(v.page, results)
	return frame[batchBody]{Title: "Batch " + summary.ID, Section: "batches", Next: v.next(next), Body: batchBody{summary, results}}, err
}

// concern is higher for the results that someone opens a batch to find.
func concern(r api.Result) int {
	switch {
	case r.Status == api.ResultFailed:
		return 2
	case r.Status == api.ResultPending || r.Error != nil || len(r.Warnings) > 0:
		return 1
	default:
		return 0
	}
}

func search(ctx context.Context, v visit) (frame[inspect.Found], error) {
	found, err := v.Search(ctx, v.base, v.query.Get("q"))
	return frame[inspect.Found]{Title: "Search", Search: v.query.Get("q"), Body: found}, err
}
