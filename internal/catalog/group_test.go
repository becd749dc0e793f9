package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

func TestFailedMemberOfAGroupLosesOnlyItsOwnWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Config{Dir: t.TempDir()})
		errRefused, release := errors.New("refused"), make(chan struct{})
		errs := make([]error, 6)
		var members sync.WaitGroup
		var transactions []session
		for i := range errs {
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			members.Go(func() {
				errs[i] = c.together(ctx, func(ctx context.Context, tx session) error {
					<-release
					transactions = append(transactions, tx)
					leave() // A caller who leaves now must not undo the others' work.
					if err := tx.exec(ctx, `INSERT INTO loose_objects VALUES ($1, '')`, fmt.Sprint(i)); err != nil || i%2 == 1 {
						return err
					}
					return errRefused
				})
			})
			synctest.Wait() // The first leads, and the others wait.
		}
		close(release)
		members.Wait()

		if want := []error{errRefused, nil, errRefused, nil, errRefused, nil}; !slices.Equal(errs, want) {
			t.Errorf("the members got %v", errs)
		}
		if kept := must(c.Condemned(t.Context(), "", 10)); !slices.Equal(kept, []string{"1", "3", "5"}) {
			t.Errorf("the catalog has %q", kept)
		}
		if n := len(slices.Compact(transactions)); n != 1 {
			t.Errorf("they took %d transactions", n)
		}
	})
}
