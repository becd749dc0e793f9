package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/larder-cache/larder/api"
)

// progressEvery is how often a process with downloads under way tells the catalog of them.
const progressEvery = time.Second

// track counts d as under way until done is called.
func (c *Cache) track(d *Download) (done func()) {
	began := time.Now()
	c.metrics.Downloads.Inc()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active[d] = began
	return func() {
		c.metrics.Downloads.Dec()
		c.metrics.DownloadDuration.Observe(time.Since(began).Seconds())
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.active, d)
	}
}

func (c *Cache) ownDownloads() []api.Download {
	c.mu.Lock()
	defer c.mu.Unlock()
	downloads := make([]api.Download, 0, len(c.active))
	for d, began := range c.active {
		done, total := d.Progress()
		downloads = append(downloads, api.Download{
			URL: d.artifact.URL().String(), SHA256: d.artifact.Digest, BytesDone: done, Size: total,
			StartedAt: began.UTC().Truncate(time.Millisecond),
		})
	}
	return downloads
}

// reportProgress runs until the cache is closed. A report that fails costs only some progress shown elsewhere.
func (c *Cache) reportProgress() {
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	for reported := false; ; {
		select {
		case <-tick.C:
		case <-c.ctx.Done():
			return
		}
		downloads := c.ownDownloads()
		if len(downloads) == 0 && !reported {
			continue
		}
		reported = len(downloads) > 0
		if report, err := json.Marshal(downloads); err == nil {
			_ = c.catalog.ReportDownloads(c.ctx, c.process, report, 5*progressEvery)
		}
	}
}

// Downloads returns the downloads under way in every process on the catalog, the oldest first.
func (c *Cache) Downloads(ctx context.Context) ([]api.Download, error) {
	reports, err := c.catalog.DownloadReports(ctx, c.process)
	if err != nil {
		return nil, err
	}
	downloads := c.ownDownloads()
	for _, report := range reports {
		var others []api.Download
		if err := json.Unmarshal(report, &others); err != nil {
			return nil, fmt.Errorf("read another process's downloads: %w", err)
		}
		downloads = append(downloads, others...)
	}
	slices.SortFunc(downloads, func(a, b api.Download) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.URL, b.URL))
	})
	return downloads, nil
}
