// Package metrics declares every Prometheus metric of a service. No label takes a value that a user chose,
// so their number is bounded.
package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/version"
)

// Metrics are one service's collectors, and the registry that has them.
type Metrics struct {
	Registry *prometheus.Registry

	// These can be read back, for the hourly usage in the catalog.
	Artifacts                             map[api.ResultStatus]*atomic.Int64
	FetchedBytes, ServedBytes, SavedBytes atomic.Int64

	Batches            *prometheus.CounterVec // by status
	Failures           *prometheus.CounterVec // by code
	Faults             *prometheus.CounterVec // by fault
	BackgroundFailures *prometheus.CounterVec // by job_name

	RoundTrips, CollectedBlobs, CollectedBytes prometheus.Counter

	RequestDuration                 *prometheus.HistogramVec // by route, method, code
	BatchDuration, DownloadDuration prometheus.Histogram

	Downloads, CatalogUp prometheus.Gauge
	// These are the catalog's totals, which every replica reports alike.
	Blobs, StoredBytes, Sets, RunningBatches, FaultyBlobs, DriftedURLs, StaleIndexes prometheus.Gauge
}

// New returns a fresh set of metrics.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	f := factory{promauto.With(prometheus.WrapRegistererWithPrefix("larder_", registry))}
	m := &Metrics{
		Registry:  registry,
		Artifacts: map[api.ResultStatus]*atomic.Int64{},
		Batches:   counterBy(f, "status", "batches_total", "Batches that ended.", api.BatchCompleted, api.BatchFailed),
		Failures: counterBy(f, "code", "artifact_failures_total", "Artifacts that failed.",
			api.CodeHashMismatch, api.CodeOriginError, api.CodeOriginDenied, api.CodeNotCached, api.CodeNotFound,
			api.CodeTooLarge, api.CodeUnexpectedHTML, api.CodeStorageError, api.CodeUnavailable),
		Faults:             counterBy(f, "fault", "blob_faults_total", "Blobs found lost or damaged.", api.FaultLost, api.FaultDamaged),
		BackgroundFailures: counterBy[string](f, "job_name", "background_failures_total", "Runs of periodic work that failed."),
		RoundTrips:         f.counter("catalog_round_trips_total", "Statements sent to the catalog's database."),
		CollectedBlobs:     f.counter("collected_blobs_total", "Blobs taken by the collector."),
		CollectedBytes:     f.counter("collected_bytes_total", "Bytes of the blobs taken by the collector."),

		RequestDuration:  f.NewHistogramVec(duration("http_request", "Time taken to answer a request."), []string{"route", "method", "code"}),
		BatchDuration:    f.NewHistogram(duration("batch", "Time that this replica spent on a batch that it ended.")),
		DownloadDuration: f.NewHistogram(duration("download", "Time taken to ask an origin and store its answer, with retries and mirrors.")),

		Downloads:      f.gauge("downloads_in_flight", "Downloads from origins under way."),
		CatalogUp:      f.gauge("catalog_up", "Whether the catalog answered for this scrape."),
		Blobs:          f.gauge("blobs", "Blobs held, on all replicas together."),
		StoredBytes:    f.gauge("stored_bytes", "Bytes of the blobs held, on all replicas together."),
		Sets:           f.gauge("sets", "Sets."),
		RunningBatches: f.gauge("running_batches", "Batches under way, on all replicas together."),
		FaultyBlobs:    f.gauge("faulty_blobs", "Blobs that are lost or damaged and not yet repaired."),
		DriftedURLs:    f.gauge("drifted_urls", "Pinned URLs that no longer serve their hashes."),
		StaleIndexes:   f.gauge("stale_indexes", "Chart repositories whose origin failed when it was last asked."),
	}
	f.expose(&m.FetchedBytes, "fetched_bytes_total", "Bytes downloaded whole from origins.", nil)
	f.expose(&m.ServedBytes, "served_bytes_total", "Bytes of blobs and exports sent to clients.", nil)
	f.expose(&m.SavedBytes, "saved_bytes_total", "Bytes of artifacts that were answered without a download.", nil)
	for _, status := range []api.ResultStatus{api.ResultHit, api.ResultRevalidated, api.ResultFetched, api.ResultFailed, api.ResultSkipped} {
		m.Artifacts[status] = new(atomic.Int64)
		f.expose(m.Artifacts[status], "artifacts_total", "Artifacts of the batches that ended.", prometheus.Labels{"status": string(status)})
	}
	f.NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "Always 1, with the version as a label.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	return m
}

type factory struct{ promauto.Factory }

func (f factory) counter(name, help string) prometheus.Counter {
	return f.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

func (f factory) gauge(name, help string) prometheus.Gauge {
	return f.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
}

func (f factory) expose(n *atomic.Int64, name, help string, labels prometheus.Labels) {
	f.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(n.Load()) })
}

// counterBy starts a series at zero for each value, or increase() would miss its first event.
func counterBy[Value ~string](f factory, label, name, help string, values ...Value) *prometheus.CounterVec {
	counter := f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		counter.WithLabelValues(string(value))
	}
	return counter
}

// duration spans a millisecond to 17 minutes.
func duration(of, help string) prometheus.HistogramOpts {
	return prometheus.HistogramOpts{Name: of + "_duration_seconds", Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, 11)}
}
