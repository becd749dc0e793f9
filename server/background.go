package server

import (
	"context"
	"errors"
	"time"

	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/inspect"
)

const (
	takeOverEvery    = 2 * time.Second
	recordUsageEvery = 5 * time.Second
	batchLifetime    = 7 * 24 * time.Hour
)

// startBackground starts the work that no request asks for. A service that is only used through Client never does it.
func (s *Service) startBackground() {
	s.backgroundOnce.Do(func() {
		// Often enough that --max-size is not far overshot, given that nothing goes within its grace period.
		collectEvery := min(max(s.config.Grace/4, 250*time.Millisecond), 10*time.Minute)
		retention := cache.Retention{Unused: s.config.Retain, MaxSize: s.config.MaxSize}

		s.every("take over", takeOverEvery, s.batches.TakeOver)
		s.every("usage", recordUsageEvery, s.inspect.Meter.Record)
		s.every("sweep", collectEvery, func(context.Context) error {
			s.cache.Sweep()
			return nil
		})
		s.everyOnOneReplica("collect", collectEvery, func(ctx context.Context) error {
			_, err := s.collect(ctx, retention, false)
			return err
		})
		s.everyOnOneReplica("scrub", min(s.config.ScrubInterval, time.Minute), func(ctx context.Context) error {
			return s.cache.Scrub(ctx, s.config.ScrubInterval)
		})
		s.everyOnOneReplica("drift", min(s.config.DriftInterval, 10*time.Minute), func(ctx context.Context) error {
			return errors.Join(s.cache.CheckDrift(ctx, s.config.DriftInterval), s.mirror.CheckDrift(ctx, s.config.DriftInterval))
		})
	})
}

// every runs a job until the service stops: soon after it starts, and then with a pause after each run.
func (s *Service) every(name string, pause time.Duration, job func(context.Context) error) {
	failures := s.metrics.BackgroundFailures.WithLabelValues(name)
	s.background.Go(func() {
		for wait := min(pause, takeOverEvery); ; wait = pause {
			select {
			case <-time.After(wait):
			case <-s.stopping.Done():
				return
			}
			if err := job(s.stopping); err != nil && s.stopping.Err() == nil {
				failures.Inc()
				s.log.Warn("background work failed, and will be tried again", "job", name, "error", err)
			}
		}
	})
}

// everyOnOneReplica is every for a job that the replicas share. Whichever runs it keeps its lease through the pause.
func (s *Service) everyOnOneReplica(name string, pause time.Duration, job func(context.Context) error) {
	s.every(name, pause, func(ctx context.Context) error {
		lease, ok, err := s.catalog.Claim(ctx, "job:"+name)
		if !ok {
			return err
		}
		leased, stop := s.catalog.Keep(ctx, lease)
		err = job(leased)
		stop()
		s.catalog.Rest(ctx, lease, pause)
		return err
	})
}

// recordLastUsage is worth only a short wait: the catalog may be why the service is stopping.
func (s *Service) recordLastUsage(meter *inspect.Meter) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if err := meter.Record(ctx); err != nil {
		s.log.Warn("the last few seconds of usage are not recorded", "error", err)
	}
}
