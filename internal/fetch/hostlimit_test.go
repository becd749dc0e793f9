package fetch

import (
	"errors"
	"testing"
)

func TestSpareTurnsLeaveHalfForOtherDownloads(t *testing.T) {
	l := newHostLimit(4)
	var leaves []func()
	take := func(enter entrance) {
		t.Helper()
		leave, err := enter(t.Context(), "a")
		if err != nil {
			t.Fatal(err)
		}
		leaves = append(leaves, leave)
	}
	take(l.enter)
	take(l.enterIfSpare)
	for range 2 {
		if _, err := l.enterIfSpare(t.Context(), "a"); !errors.Is(err, errNoSpareTurn) {
			t.Fatalf("with %d of 4 turns taken: %v", len(leaves), err)
		}
		take(l.enter)
	}
	for _, leave := range leaves {
		leave()
	}
	if len(l.hosts) != 0 {
		t.Errorf("%d hosts are still counted", len(l.hosts))
	}
}
