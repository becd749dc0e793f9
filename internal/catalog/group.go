package catalog

import (
	"cmp"
	"context"
	"errors"
	"time"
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
	// Each leader may wait out a locked database, so the queue needs a deadline of its own.
	giveUp := time.NewTimer(statementTimeout)
	defer giveUp.Stop()
	select {
	case c.group.leader <- struct{}{}:
		c.lead(ctx, m)
	case c.group.waiting <- m:
	case <-giveUp.C:
		return failed(errBusy)
	case <-ctx.Done():
		return failed(ctx.Err())
	}
	<-m.done
	return m.err
}

var (
	errBusy      = errors.New("the database stayed locked")
	errAbandoned = errors.New("a shared transaction was abandoned")
)

// lead runs a group, and passes the lead on however that ends. Its caller may leave until the transaction has begun.
func (c *Catalog) lead(caller context.Context, first *member) {
	members, err := []*member{first}, failed(errAbandoned) // That stands only after a panic.
	defer func() {
		for _, m := range members {
			m.err = cmp.Or(err, m.err) // A refusal may rest on another member's work, which is now undone.
			close(m.done)
		}
		<-c.group.leader
	}()
	shared := context.WithoutCancel(caller)
	ctx, cancel := context.WithCancel(shared)
	defer cancel()
	stay := context.AfterFunc(caller, cancel)
	defer stay()
	err = c.transactOnce(ctx, func(tx session) error {
		if !stay() {
			return failed(caller.Err())
		}
		for i := 0; i < len(members); i++ {
			if err := members[i].run(shared, tx); err != nil {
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
