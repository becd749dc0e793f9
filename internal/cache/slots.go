package cache

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// slots bounds the downloads of a process, in all and for each origin host.
type slots struct {
	all     *semaphore.Weighted
	perHost int

	mu    sync.Mutex
	hosts map[string]*hostSlots // only those in use
}

type hostSlots struct {
	*semaphore.Weighted
	users int
}

// busyHosts is how many hosts can use all their slots at once.
const busyHosts = 4

func newSlots(perHost int) *slots {
	return &slots{all: semaphore.NewWeighted(int64(busyHosts * perHost)), perHost: perHost, hosts: map[string]*hostSlots{}}
}

// take waits for a slot. The host's comes first, so the queue for one slow vendor takes nothing from the others.
func (s *slots) take(ctx context.Context, host string) (release func(), err error) {
	h := s.enter(host)
	if err := h.Acquire(ctx, 1); err != nil {
		s.leave(host, h)
		return nil, err
	}
	if err := s.all.Acquire(ctx, 1); err != nil {
		h.Release(1)
		s.leave(host, h)
		return nil, err
	}
	return func() {
		s.all.Release(1)
		h.Release(1)
		s.leave(host, h)
	}, nil
}

func (s *slots) enter(host string) *hostSlots {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.hosts[host]
	if h == nil {
		h = &hostSlots{Weighted: semaphore.NewWeighted(int64(s.perHost))}
		s.hosts[host] = h
	}
	h.users++
	return h
}

func (s *slots) leave(host string, h *hostSlots) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.users--; h.users == 0 {
		delete(s.hosts, host)
	}
}
