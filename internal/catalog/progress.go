package catalog

import (
	"context"
	"time"
)

// ReportDownloads replaces what a process says that it is downloading. The report lapses unless it is made again.
func (c *Catalog) ReportDownloads(ctx context.Context, process string, report []byte, lasts time.Duration) error {
	return c.write().exec(ctx, `
		INSERT INTO progress (process, expires_at, report) VALUES ($1, {now} + $2, $3)
		ON CONFLICT (process) DO UPDATE SET expires_at = excluded.expires_at, report = excluded.report`, process, lasts.Milliseconds(), report)
}

// DownloadReports returns the standing reports of every process but one.
func (c *Catalog) DownloadReports(ctx context.Context, except string) ([][]byte, error) {
	return all(ctx, c.read(), scalar[[]byte], `SELECT report FROM progress WHERE process <> $1 AND expires_at > {now}`, except)
}
