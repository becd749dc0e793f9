package fetch

import (
	"math/rand/v2"
	"testing"
)

func TestReplyIsJudgedWindowByWindow(t *testing.T) {
	var p pace
	half := defaultSplit.window / 2
	for i, read := range []struct {
		bytes int
		slow  bool
	}{{1, false}, {1 << 30, false}, {1 << 20, false}, {1 << 20, true}, {0, false}} {
		if got := p.slow(defaultSplit, read.bytes, half); got != read.slow {
			t.Errorf("read %d: slow is %t", i, got)
		}
	}
}

func TestSharesTileTheEndOfASpan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		policy, streams, start := splitPolicy{minPart: 1 + random.Int64N(50)}, random.IntN(6), random.Int64N(100)
		whole := span{start, start + random.Int64N(300)}
		shares := policy.divide(whole, streams)
		if want := max(min(streams, int(whole.size()/policy.minPart))-1, 0); len(shares) != want {
			t.Fatalf("%v among %d gives %v, want %d shares", whole, streams, shares, want)
		}
		for i, s := range shares {
			end := whole.end
			if i+1 < len(shares) {
				end = shares[i+1].start
			}
			if s.end != end || s.size() < policy.minPart || s.start-whole.start < policy.minPart {
				t.Fatalf("%v in parts of at least %d gives %v", whole, policy.minPart, shares)
			}
		}
	}
}
