// Package server is the Larder service: [Open] wires one from a [Config], and it then answers the HTTP interface of
// api/openapi.yaml. The package owns routes, authentication and the shape of replies, and leaves every decision
// about blobs and sets to the packages beneath it.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/diskcache"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/helm"
	"github.com/larder-cache/larder/internal/inspect"
	"github.com/larder-cache/larder/internal/metrics"
	"github.com/larder-cache/larder/internal/oci"
	"github.com/larder-cache/larder/internal/store"
	"github.com/larder-cache/larder/internal/version"
)

// Service is one replica. Any number of them may share a catalog and its storage.
type Service struct {
	config  Config
	log     *slog.Logger
	metrics *metrics.Metrics
	catalog *catalog.Catalog
	cache   *cache.Cache
	mirror  *helm.Mirror
	batches *batch.Runner
	inspect *inspect.Inspector
	auth    *authenticator
	links   linker
	handler http.Handler

	certificate *certificate  // nil without TLS
	patience    time.Duration // with a slow client

	// stopping ends when the service begins to shut down, and with it every wait for a batch.
	stopping context.Context
	stop     context.CancelFunc

	backgroundOnce sync.Once
	background     sync.WaitGroup

	localOnce sync.Once
	local     *api.Client

	closeOnce sync.Once
	closers   []func() error // in the order of opening
}

// hostConnections is how many downloads may run against one origin host.
const hostConnections = 16

// Open connects to the catalog and the storage, creating or migrating them as needed.
// The context governs only the opening; the service runs until it is closed.
func Open(ctx context.Context, config Config) (*Service, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, log: slog.New(withRequestID{config.Logger.Handler()}), metrics: metrics.New(), patience: defaultPatience}
	s.stopping, s.stop = context.WithCancel(context.Background())
	if err := s.wire(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.handler = s.router()
	return s, nil
}

func (s *Service) wire(ctx context.Context) error {
	config := s.config
	var origins *fetch.Origins
	var err error
	if config.OriginsFile != "" {
		if origins, err = fetch.LoadOrigins(config.OriginsFile); err != nil {
			return err
		}
	}
	if config.TLSCertFile != "" {
		if s.certificate, err = loadCertificate(config.TLSCertFile, config.TLSKeyFile, s.log); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	spool, err := fetch.OpenSpool(filepath.Join(config.DataDir, "tmp"), config.MaxBlobSize)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, spool.Close)
	spool.SetLimit(config.MaxTempSize)

	fetcher, err := fetch.New(fetch.Config{
		Spool:           spool,
		AllowNets:       config.AllowNets,
		Origins:         origins,
		HostConnections: hostConnections,
		UserAgent:       "larder/" + version.String(),
	})
	if err != nil {
		return err
	}
	s.closeWith(fetcher.Close)

	blobs, err := store.Open(ctx, config.storageURL())
	if err != nil {
		return err
	}
	s.catalog, err = catalog.Open(ctx, catalog.Config{
		PostgresURL:   config.Database,
		Dir:           config.DataDir,
		Grace:         config.Grace,
		KeepRevisions: config.KeepRevisions,
		RoundTrip:     s.metrics.RoundTrips.Inc,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.catalog.Close)
	meter := inspect.NewMeter(s.catalog, s.metrics)
	s.closeWith(func() { s.recordLastUsage(meter) })

	var copies *diskcache.Cache
	if !store.IsLocal(blobs) && config.DiskCacheSize > 0 {
		if copies, err = diskcache.Open(filepath.Join(spool.Dir(), "copies"), config.DiskCacheSize); err != nil {
			return err
		}
		s.closers = append(s.closers, copies.Close)
	}
	s.cache, err = cache.Open(ctx, cache.Config{
		Catalog: s.catalog, Store: blobs, Spool: spool, Fetcher: fetcher, Metrics: s.metrics, Log: s.log,
		HostDownloads: hostConnections, Copies: copies, Adopt: config.Adopt,
	})
	if err != nil {
		return err
	}
	s.closeWith(s.cache.Close)

	s.mirror = helm.New(helm.Config{Catalog: s.catalog, Cache: s.cache, Registry: oci.New(fetcher), Log: s.log, IndexTTL: config.IndexTTL})
	s.closeWith(s.mirror.Close)
	s.batches = batch.NewRunner(s.catalog, s.cache, s.mirror, s.metrics, s.log)
	s.closeWith(s.batches.Close)
	s.inspect = &inspect.Inspector{
		Catalog: s.catalog, Cache: s.cache, Runner: s.batches, Meter: meter, Storage: s.storageKind(), Retain: config.Retain,
	}

	s.auth = newAuthenticator(s.catalog, config.AdminToken)
	s.closeWith(s.auth.close)
	s.links, err = s.newLinker(ctx)
	return err
}

// storageURL returns Storage, or the URL of the default folder.
func (c Config) storageURL() string {
	if c.Storage != "" {
		return c.Storage
	}
	dir := filepath.ToSlash(filepath.Join(c.DataDir, "blobs"))
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(dir, "/")}).String()
}

func (s *Service) storageKind() string {
	scheme, _, _ := strings.Cut(s.config.storageURL(), ":")
	return strings.ToLower(scheme)
}

func (s *Service) closeWith(f func()) {
	s.closers = append(s.closers, func() error {
		f()
		return nil
	})
}

// Handler returns the service's routes, for a program that brings its own [http.Server].
// It starts the background work: collection, the scrub, checks for drift, and taking over the batches of dead replicas.
func (s *Service) Handler() http.Handler {
	s.startBackground()
	return s.handler
}

// Close stops the work under way, which another replica can then take up, and releases everything.
func (s *Service) Close() error {
	var errs []error
	s.closeOnce.Do(func() {
		s.stop()
		s.background.Wait()
		for _, f := range slices.Backward(s.closers) {
			errs = append(errs, f())
		}
	})
	return errors.Join(errs...)
}
