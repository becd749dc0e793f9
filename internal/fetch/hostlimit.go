package fetch

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"
)

// hostLimit bounds the requests under way to each host. A transport's own limit would not do:
// one host may be reached by several transports, and many hosts by one proxy.
type hostLimit struct {
	limit int // zero is none

	mu    sync.Mutex
	hosts map[string]*hostQueue
}

type hostQueue struct {
	turns *semaphore.Weighted
	users int // running or waiting; the last to leave removes the queue
}

// entrance is a way to get a turn at a host: enter or enterIfSpare.
type entrance func(ctx context.Context, host string) (leave func(), err error)

func newHostLimit(limit int) *hostLimit {
	return &hostLimit{limit: limit, hosts: map[string]*hostQueue{}}
}

// enter waits for a turn at host. The caller calls leave once.
func (l *hostLimit) enter(ctx context.Context, host string) (leave func(), err error) {
	if l.limit == 0 {
		return func() {}, nil
	}
	turns, _ := l.count(host, 1)
	if err := turns.Acquire(ctx, 1); err != nil {
		l.count(host, -1)
		return nil, err
	}
	return func() { l.leave(host, turns) }, nil
}

var errNoSpareTurn = errors.New("the host has no turn to spare")

// enterIfSpare is enter for a request that can be done without. It never waits, and takes only from
// the first half of the turns, so that long ranges cannot keep other downloads from starting.
func (l *hostLimit) enterIfSpare(_ context.Context, host string) (leave func(), err error) {
	if l.limit == 0 {
		return func() {}, nil
	}
	turns, users := l.count(host, 1)
	if users > l.limit/2 || !turns.TryAcquire(1) {
		l.count(host, -1)
		return nil, errNoSpareTurn
	}
	return func() { l.leave(host, turns) }, nil
}

func (l *hostLimit) leave(host string, turns *semaphore.Weighted) {
	turns.Release(1)
	l.count(host, -1)
}

func (l *hostLimit) count(host string, change int) (turns *semaphore.Weighted, users int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.hosts[host]
	if queue == nil {
		queue = &hostQueue{turns: semaphore.NewWeighted(int64(l.limit))}
		l.hosts[host] = queue
	}
	if queue.users += change; queue.users == 0 {
		delete(l.hosts, host)
	}
	return queue.turns, queue.users
}
