package fetch

import (
	"context"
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

func newHostLimit(limit int) *hostLimit {
	return &hostLimit{limit: limit, hosts: map[string]*hostQueue{}}
}

// enter waits for a turn at host. The caller calls leave once.
func (l *hostLimit) enter(ctx context.Context, host string) (leave func(), err error) {
	if l.limit == 0 {
		return func() {}, nil
	}
	turns := l.count(host, 1)
	if err := turns.Acquire(ctx, 1); err != nil {
		l.count(host, -1)
		return nil, err
	}
	return func() {
		turns.Release(1)
		l.count(host, -1)
	}, nil
}

func (l *hostLimit) count(host string, change int) *semaphore.Weighted {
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
	return queue.turns
}
