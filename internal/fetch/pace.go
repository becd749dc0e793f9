package fetch

import "time"

// maxStreams is how many replies one download reads at once.
const maxStreams = 4

// splitPolicy says when a reply is worth sharing with further connections.
type splitPolicy struct {
	// minPart is the fewest bytes worth a request of their own.
	minPart int64
	// A reply is slow if it brings under slowRate bytes a second over a window of waiting for it.
	window   time.Duration
	slowRate float64
}

// defaultSplit leaves alone a reply that nearly fills a gigabit link. Its minPart is well above
// what sockets usually buffer, since that much of the first reply is sent for nothing.
var defaultSplit = splitPolicy{minPart: 16 << 20, window: 250 * time.Millisecond, slowRate: 100e6}

// divide shares s evenly among at most so many streams. It returns the shares after the first, if any.
func (p splitPolicy) divide(s span, streams int) []span {
	var shares []span
	n := min(int64(streams), s.size()/p.minPart)
	for ; n > 1; n-- {
		s.start += s.size() / n
		shares = append(shares, span{s.start, s.start + s.size()/(n-1)})
	}
	return shares
}

// pace judges a reply window by window, so that an opening burst does not hide a cap.
// It counts only the time spent waiting for the origin: more connections would not help a slow disk.
type pace struct {
	bytes  int64
	waited time.Duration
}

// slow takes note of one read, and reports whether it ends a window in which the reply was slow.
func (p *pace) slow(policy splitPolicy, n int, waited time.Duration) bool {
	p.bytes += int64(n)
	p.waited += waited
	if p.waited < policy.window {
		return false
	}
	rate := float64(p.bytes) / max(p.waited, time.Nanosecond).Seconds()
	*p = pace{}
	return rate < policy.slowRate
}
