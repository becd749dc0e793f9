package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/paging"
)

type overviewBody struct {
	api.Status
	Base     string
	Empty    bool
	Period   period
	Periods  []period
	Charts   []chart
	Failures api.BatchPage
	Drift    api.DriftPage
	Stale    api.RepoPage
}

func overview(ctx context.Context, v visit) (f frame[overviewBody], err error) {
	status, hours, err := v.Overview(ctx)
	if err != nil {
		return f, err
	}
	b := overviewBody{Status: status, Base: v.base, Periods: periods}
	b.Period = periods[max(0, slices.IndexFunc(periods, func(p period) bool { return p.Key == v.query.Get("period") }))]
	b.Charts = charts(status, b.Period, hours[len(hours)-b.Period.hours:])

	few := paging.Page{Limit: 5}
	var errs [3]error
	b.Failures, errs[0] = v.Batches(ctx, true, few)
	b.Drift, errs[1] = v.Drift(ctx, few)
	b.Stale, errs[2] = v.Repos(ctx, v.base, true, few)
	b.Empty = status.Blobs+status.FaultyBlobs+status.Sets+status.Repos == 0 && len(status.Downloads)+len(b.Failures.Batches) == 0
	return frame[overviewBody]{Title: "Overview", Section: "overview", Body: b}, errors.Join(errs[:]...)
}

func charts(status api.Status, p period, hours []inspect.Hour) []chart {
	sum := inspect.Sum(hours)
	inBytes := func(n float64) string { return size(int64(n)) }
	return []chart{
		p.draw(chart{
			Name: "Saved", Kind: "saved", Note: fmt.Sprintf("%s fetched, %s served", size(sum.FetchedBytes), size(sum.ServedBytes)),
		}, hours, 0, func(h inspect.Hour) float64 { return float64(h.SavedBytes) }, inBytes),
		p.draw(chart{
			Name: "Hit rate", Kind: "rate", Note: fmt.Sprintf("%s hit, %s fetched", humanize.Comma(sum.Hits), humanize.Comma(sum.Fetches)),
		}, hours, 1, func(h inspect.Hour) float64 { return hitRate(h.Usage) }, percent),
		p.draw(chart{
			Name: "Size", Kind: "size", Note: fmt.Sprintf("%s, %s", count(status.Blobs, "blob"), count(status.Sets, "set")),
		}, hours, 0, func(h inspect.Hour) float64 { return float64(h.Size) }, inBytes),
	}
}

// downloads is the part of the overview that its script asks for again and again.
func downloads(ctx context.Context, v visit, html *bytes.Buffer) error {
	running, err := v.Cache.Downloads(ctx)
	if err != nil {
		return err
	}
	return overviewPage().ExecuteTemplate(html, "downloads", running)
}
