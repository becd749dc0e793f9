package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// shutdownPatience is how long requests under way may take to end. It fits in Kubernetes' default of 30 s.
const shutdownPatience = 20 * time.Second

// Listen listens on a TCP address, and refuses one that is not loopback unless authentication is on.
func (s *Service) Listen(ctx context.Context, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	authenticated, err := s.auth.required(ctx, true)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() && !authenticated {
		return nil, fmt.Errorf("refusing to listen on %s with no authentication: give --admin-token, create a token, or listen on 127.0.0.1", address)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
}

// Serve answers requests on l until ctx ends, and then gives those under way a while to finish.
// It closes l. The service must still be closed.
func (s *Service) Serve(ctx context.Context, l net.Listener) error {
	if s.config.MetricsAddress != "" {
		stop, err := s.serveMetrics(ctx)
		if err != nil {
			return errors.Join(err, l.Close())
		}
		defer stop()
	}
	srv := s.httpServer(s.Handler())
	scheme, serve := "http://", func() error { return srv.Serve(gatheringListener{l}) }
	if s.certificate != nil {
		srv.TLSConfig = &tls.Config{GetCertificate: s.certificate.get, MinVersion: tls.VersionTLS12}
		scheme, serve = "https://", func() error { return srv.ServeTLS(l, "", "") }
	}
	s.log.Info("listening", "url", scheme+l.Addr().String(), "catalog", s.catalog.Kind(), "storage", s.storageKind())
	failed := make(chan error, 1)
	go func() { failed <- serve() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	s.log.Info("shutting down")
	// Callers still waiting for a batch are answered shortly before their connections would be cut.
	defer time.AfterFunc(shutdownPatience-2*time.Second, s.stop).Stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownPatience)
	defer cancel()
	if err := srv.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	s.log.Warn("cutting the requests that are still under way")
	return srv.Close()
}

func (s *Service) serveMetrics(ctx context.Context) (stop func(), err error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.MetricsAddress)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.observe("/metrics", s.getMetrics))
	srv := s.httpServer(mux)
	s.log.Info("serving metrics", "url", "http://"+l.Addr().String()+"/metrics")
	go func() {
		if err := srv.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("metrics are no longer served", "error", err)
		}
	}()
	return func() { _ = srv.Close() }, nil // A scrape that is cut is simply missed.
}

func (s *Service) httpServer(h http.Handler) *http.Server {
	return &http.Server{
		Handler:           h,
		ConnContext:       withConn,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
}
