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

// smallFile is the most that is stored with its host's slot given back. If large files were, a slow store would let
// one host fill every slot, and the temporary space with them.
const smallFile = 1 << 20

// A slot is one download's place.
type slot struct {
	// leaveHost lets the host's next download begin while this one is stored. It may be called twice.
	leaveHost func()
	all       *semaphore.Weighted
}

func (s slot) release() {
	s.leaveHost()
	s.all.Release(1)
}

// take waits for a slot. The host's comes first, so the queue for one slow vendor takes nothing from the others.
func (s *slots) take(ctx context.Context, host string) (slot, error) {
	h := s.enter(host)
	if err := h.Acquire(ctx, 1); err != nil {
		s.leave(host, h)
		return slot{}, err
	}
	leaveHost := sync.OnceFunc(func() {
		h.Release(1)
		s.leave(host, h)
	})
	if err := s.all.Acquire(ctx, 1); err != nil {
		leaveHost()
		return slot{}, err
	}
	return slot{leaveHost, s.all}, nil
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
