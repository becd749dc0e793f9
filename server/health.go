package server

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/larder-cache/larder/api"
)

const plainText = "text/plain; charset=utf-8"

func getHealth(w http.ResponseWriter, _ *http.Request) error { return writeText(w, plainText, "ok\n") }

// getReadiness needs no token, so it says which part is down and leaves the details to the log.
func (s *Service) getReadiness(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	part, err := "catalog", s.catalog.Ping(ctx)
	if err == nil {
		part, err = "storage", s.cache.PingStore(ctx)
	}
	if err != nil {
		s.log.WarnContext(ctx, "not ready", "error", err)
		return problem(http.StatusServiceUnavailable, api.CodeUnavailable, "the "+part+" is not available; the log says why")
	}
	return writeText(w, plainText, "ok\n")
}

func (s *Service) getMetrics(w http.ResponseWriter, r *http.Request) error {
	// With the catalog down the other metrics matter all the more, so the totals then keep their last values.
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if t, err := s.catalog.Totals(ctx); err != nil {
		s.metrics.CatalogUp.Set(0)
	} else {
		s.metrics.CatalogUp.Set(1)
		s.metrics.Sets.Set(float64(t.Sets))
		s.metrics.RunningBatches.Set(float64(t.RunningBatches))
		s.metrics.Blobs.Set(float64(t.Blobs))
		s.metrics.StoredBytes.Set(float64(t.Size))
		s.metrics.FaultyBlobs.Set(float64(t.Faulty))
		s.metrics.StaleIndexes.Set(float64(t.StaleIndexes))
		s.metrics.DriftedURLs.Set(float64(t.Drifted))
	}
	promhttp.HandlerFor(s.metrics.Registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}

func getOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	return writeText(w, "application/yaml", api.OpenAPI())
}
