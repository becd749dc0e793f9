package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// ErrLeaseLost says that a lease ran out and passed to another owner, or was cleared away.
var ErrLeaseLost = errors.New("the lease was lost")

// A Lease makes its holder the only one at work on a name: a download, a batch or a periodic job.
type Lease struct {
	Name  string
	Token string
}

// Claim takes the lease on name if nobody has it. Otherwise it reports false.
func (c *Catalog) Claim(ctx context.Context, name string) (lease Lease, ok bool, err error) {
	err = c.togetherOne(ctx, func(ctx context.Context, s session) (err error) {
		lease, ok, err = c.claim(ctx, s, name)
		return err
	})
	return lease, ok && err == nil, err
}

func (c *Catalog) claim(ctx context.Context, s session, name string) (Lease, bool, error) {
	lease := Lease{Name: name, Token: rand.Text()}
	n, err := s.count(ctx, `
		INSERT INTO leases (name, token, expires_at) VALUES ($1, $2, {now} + $3)
		ON CONFLICT (name) DO UPDATE SET token = excluded.token, expires_at = excluded.expires_at
		WHERE leases.expires_at <= {now}`, lease.Name, lease.Token, c.config.LeaseTerm.Milliseconds())
	return lease, n > 0, err
}

// LeaseState is a lease as those who wait for it see it.
type LeaseState struct {
	Taken bool
	// Note is what the last owner to leave one said. It outlives that owner's turn, so a waiter must
	// compare it with the note that it first saw.
	Note string
}

// LeaseState reports on the lease of a name. It writes nothing, so waiters may poll it.
func (c *Catalog) LeaseState(ctx context.Context, name string) (LeaseState, error) {
	state, err := one(ctx, c.read(), func(s *LeaseState) columns { return columns{&s.Taken, &s.Note} },
		`SELECT expires_at > {now}, note FROM leases WHERE name = $1`, name)
	if errors.Is(err, ErrNotFound) {
		return LeaseState{}, nil
	}
	return state, err
}

// Keep renews a lease until stop is called. The context ends with ErrLeaseLost if the lease is lost.
// A renewal that cannot reach the database is simply tried again: the token, not this context, is what
// keeps a late owner from doing harm.
func (c *Catalog) Keep(ctx context.Context, lease Lease) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		tick := time.NewTicker(c.config.LeaseTerm / 3)
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
			}
			n, err := c.write().count(ctx, `UPDATE leases SET expires_at = {now} + $3 WHERE name = $1 AND token = $2`,
				lease.Name, lease.Token, c.config.LeaseTerm.Milliseconds())
			if err == nil && n == 0 {
				cancel(ErrLeaseLost)
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-stopped
	}
}

// Release gives a lease up, leaving a note for its waiters. It goes ahead even if ctx has ended, since
// that is when it is most needed. A lease that cannot be released runs out, so no error is reported.
func (c *Catalog) Release(ctx context.Context, lease Lease, note string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if note == "" {
		_ = end(ctx, c.write(), lease)
		return
	}
	_ = c.write().exec(ctx, `UPDATE leases SET token = '', expires_at = {now}, note = $3 WHERE name = $1 AND token = $2`,
		lease.Name, lease.Token, note)
}

// Rest leaves a lease taken for a while with nobody at work, which spaces out the runs of a periodic job.
// If it cannot, the lease runs out as usual.
func (c *Catalog) Rest(ctx context.Context, lease Lease, pause time.Duration) {
	_ = c.write().exec(ctx, `UPDATE leases SET expires_at = {now} + $3 WHERE name = $1 AND token = $2`, lease.Name, lease.Token, pause.Milliseconds())
}

// end deletes a lease, or returns ErrLeaseLost. As the first statement of a transaction it fences off a late
// owner; reading the token instead would let a new owner claim between the read and the commit.
func end(ctx context.Context, s session, lease Lease) error {
	n, err := s.count(ctx, `DELETE FROM leases WHERE name = $1 AND token = $2`, lease.Name, lease.Token)
	if err == nil && n == 0 {
		return ErrLeaseLost
	}
	return err
}
