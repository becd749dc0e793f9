package catalog

import (
	"cmp"
	"context"
)

// A group lets small transactions on SQLite share one commit, and so one fsync. Whoever finds no leader leads:
// it runs its own work and then that of everyone who is waiting, each under a savepoint.
type group struct {
	leader  chan struct{}
	waiting chan *member
}

type member struct {
	work func(context.Context, session) error
	err  error
	done chan struct{}
}

// maxGroup bounds how long a group keeps other processes from writing.
const maxGroup = 64

func newGroup() *group { return &group{leader: make(chan struct{}, 1), waiting: make(chan *member)} }

// together is transact for the short writes of which a batch of misses makes thousands. Work must use the context
// that it is given: interrupting a statement would roll back the whole group.
func (c *Catalog) together(ctx context.Context, work func(context.Context, session) error) error {
	if c.group == nil {
		return c.transact(ctx, func(tx session) error { return work(ctx, tx) })
	}
	if err := ctx.Err(); err != nil {
		return failed(err)
	}
	m := &member{work: work, done: make(chan struct{})}
	select {
	case c.group.leader <- struct{}{}:
		c.lead(context.WithoutCancel(ctx), m)
		<-c.group.leader
	case c.group.waiting <- m:
	case <-ctx.Done():
		return failed(ctx.Err())
	}
	<-m.done
	return m.err
}

func (c *Catalog) lead(ctx context.Context, first *member) {
	members := []*member{first}
	err := c.transactOnce(ctx, func(tx session) error {
		for i := 0; i < len(members); i++ {
			if err := members[i].run(ctx, tx); err != nil {
				return err
			}
			if len(members) < maxGroup {
				select {
				case m := <-c.group.waiting:
					members = append(members, m)
				default:
				}
			}
		}
		return nil
	})
	for _, m := range members {
		m.err = cmp.Or(err, m.err) // A refusal may rest on another member's work, which is now undone.
		close(m.done)
	}
}

// run undoes the member's work if that fails. It returns an error only if the whole transaction is lost.
func (m *member) run(ctx context.Context, tx session) error {
	if err := tx.exec(ctx, `SAVEPOINT member`); err != nil {
		return err
	}
	if m.err = m.work(ctx, tx); m.err != nil {
		if tx.exec(ctx, `ROLLBACK TO member`) != nil {
			return m.err // SQLite has rolled everything back, as it does when the disk is full.
		}
	}
	return tx.exec(ctx, `RELEASE member`)
}

// togetherOne is together for a single statement, which on Postgres needs no transaction around it.
func (c *Catalog) togetherOne(ctx context.Context, work func(context.Context, session) error) error {
	if c.group == nil {
		return work(ctx, c.write())
	}
	return c.together(ctx, work)
}
