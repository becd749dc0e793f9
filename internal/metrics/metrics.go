// Package metrics declares every Prometheus metric of a service. No label takes a value that a user chose,
// so their number is bounded.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics are one service's collectors, and the registry that has them.
type Metrics struct {
	Registry *prometheus.Registry

	Batches         *prometheus.CounterVec // by status
	Artifacts       *prometheus.CounterVec // by status
	Failures        *prometheus.CounterVec // by code
	FetchedBytes    prometheus.Counter
	ServedBytes     prometheus.Counter
	SavedBytes      prometheus.Counter
	Downloads       prometheus.Gauge
	Faults          *prometheus.CounterVec   // by fault
	RequestDuration *prometheus.HistogramVec // by route, method, code
	RoundTrips      prometheus.Counter
	CollectedBlobs  prometheus.Counter
	CollectedBytes  prometheus.Counter

	// These are the catalog's totals, which every replica reports alike.
	Blobs, StoredBytes, FaultyBlobs, DriftedURLs, StaleIndexes prometheus.Gauge
}

// New returns a fresh set of metrics.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(prometheus.WrapRegistererWithPrefix("larder_", registry))
	counter := func(name, help string) prometheus.Counter {
		return auto.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return auto.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counterBy := func(label, name, help string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	return &Metrics{
		Registry:       registry,
		Batches:        counterBy("status", "batches_total", "Batches that ended."),
		Artifacts:      counterBy("status", "artifacts_total", "Artifacts of the batches that ended."),
		Failures:       counterBy("code", "artifact_failures_total", "Artifacts that failed."),
		FetchedBytes:   counter("fetched_bytes_total", "Bytes downloaded whole from origins."),
		ServedBytes:    counter("served_bytes_total", "Bytes of blobs sent to clients."),
		SavedBytes:     counter("saved_bytes_total", "Bytes of artifacts that were answered without a download."),
		Faults:         counterBy("fault", "blob_faults_total", "Blobs found lost or damaged."),
		CollectedBlobs: counter("collected_blobs_total", "Blobs taken by the collector."),
		CollectedBytes: counter("collected_bytes_total", "Bytes of the blobs taken by the collector."),
		Blobs:          gauge("blobs", "Blobs held, on all replicas together."),
		StoredBytes:    gauge("stored_bytes", "Bytes of the blobs held, on all replicas together."),
		FaultyBlobs:    gauge("faulty_blobs", "Blobs that are lost or damaged and not yet repaired."),
		StaleIndexes:   gauge("stale_indexes", "Chart repositories whose origin failed when it was last asked."),
		DriftedURLs:    gauge("drifted_urls", "Pinned URLs that no longer serve their hashes."),
		RoundTrips:     counter("catalog_round_trips_total", "Statements sent to the catalog's database."),
		Downloads:      gauge("downloads_in_flight", "Downloads from origins under way."),
		RequestDuration: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "http_request_duration_seconds", Help: "Time taken to answer a request.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"route", "method", "code"}),
	}
}
