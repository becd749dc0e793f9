package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// split is the parts of a transfer that lie ahead of its hash.
//
// One reply, the lead, is always read in order as if it were the only one. If it is slow, parts take
// over the end of what it has to bring. They start from the last, each once the one after it flows,
// so those that flow leave no gap, and the lead reads on through the rest. An origin that will
// not have parts therefore costs one request and no progress.
//
// Parts outlive a failed attempt. They use news and refused; all else is for the goroutine of Fetch.
type split struct {
	parts   []*part // in the order of the file
	news    chan struct{}
	refused atomic.Bool // the origin answered a part with something else, and is asked for no more
}

// ahead counts the bytes that the parts have brought.
func (s *split) ahead() (n int64) {
	for _, p := range s.parts {
		n += p.landed.Load()
	}
	return n
}

func (s *split) running() (n int) {
	for _, p := range s.parts {
		if !p.ended() {
			n++
		}
	}
	return n
}

func (s *split) dropFirst() {
	s.parts[0].stop()
	s.parts = s.parts[1:]
}

func (s *split) stop() {
	for len(s.parts) > 0 {
		s.dropFirst()
	}
}

// errMetPart ends a lead that has come to a flowing part.
var errMetPart = errors.New("another request brings the rest")

// lead reads a reply up to the first part that flows, and calls share once if the reply is slow.
type lead struct {
	body   io.Reader
	at     int64 // in the file
	split  *split
	policy splitPolicy
	pace   pace
	share  func(from int64) // nil once called
}

func (l *lead) Read(buf []byte) (int, error) {
	var next *part
	if len(l.split.parts) > 0 {
		next = l.split.parts[0]
		buf = buf[:min(int64(len(buf)), next.start-l.at)]
	}
	began := time.Now()
	n, err := l.body.Read(buf)
	l.at += int64(n)

	if next != nil && l.at == next.start {
		if next.begun() {
			return n, errMetPart
		}
		l.split.dropFirst()
	}
	if err == nil && l.share != nil && l.pace.slow(l.policy, n, time.Since(began)) {
		l.share(l.at)
		l.share = nil
	}
	return n, err
}

// lead returns what to read in place of body, which goes on where d.transfer stops.
func (d *download) lead(ctx context.Context, body io.Reader) io.Reader {
	t, policy := d.transfer, d.fetcher.split
	if d.oneStream || !t.divisible(d.pinned()) || t.total < 2*policy.minPart {
		return body
	}
	return &lead{body: body, at: t.file.Size, split: &t.split, policy: policy, share: func(from int64) { d.share(ctx, from) }}
}

// share starts parts for most of what the lead, which has come as far as from, has yet to bring.
func (d *download) share(ctx context.Context, from int64) {
	t := d.transfer
	if t.split.refused.Load() {
		return
	}
	var previous *part
	for _, s := range slices.Backward(d.fetcher.split.divide(span{from, t.gapEnd()}, maxStreams-t.split.running())) {
		after := previous
		previous = startPart(ctx, s, func(ctx context.Context, p *part) error {
			if after != nil && !after.flows(ctx) {
				return errNoPart
			}
			return d.receivePart(ctx, t, p)
		})
		t.split.parts = slices.Insert(t.split.parts, 0, previous)
	}
}

// errNoPart ends a part that brought nothing. Nobody is told, since the lead brings its bytes.
var errNoPart = errors.New("the range was not served")

// receivePart runs on p's goroutine. It starts from the URL asked for, as every request does.
func (d *download) receivePart(ctx context.Context, t *transfer, p *part) error {
	resp, final, err := d.fetcher.followIfSpare(ctx, d.req.URL, d.req.Spender, d.header(t.ask(p.span)))
	if err != nil {
		return err
	}
	// Not discard, which reads: a refusal that dawdles would hold a turn for nothing.
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusPartialContent || !t.hasPart(p.span, resp, final, d.pinned()) {
		t.split.refused.Store(true)
		return errNoPart
	}
	return d.blame(p.land(t.file, resp.Body, t.split.news), final)
}

// join hashes the parts in order as they land, until the file is complete or one of them falls short.
func (d *download) join(ctx context.Context) error {
	t := d.transfer
	t.spliced = true
	for len(t.split.parts) > 0 {
		p := t.split.parts[0]
		if err := d.trail(ctx, p); err != nil {
			return err
		}
		t.split.dropFirst()
		if t.file.Size < p.end {
			return p.err
		}
	}
	t.file.seal()
	return nil
}

// trail keeps the hash close behind p, until p has ended and all that it brought is hashed.
func (d *download) trail(ctx context.Context, p *part) error {
	const step = 8 << 20 // between looks at ctx
	t := d.transfer
	for ctx.Err() == nil {
		ended := p.ended() // Looked at first, so that landed is then final.
		unhashed := p.start + p.landed.Load() - t.file.Size
		d.report(p.start, t.total)
		switch {
		case unhashed > 0:
			if err := t.file.adopt(min(unhashed, step)); err != nil {
				return err
			}
		case ended:
			return nil
		default:
			select {
			case <-t.split.news:
			case <-p.done: // The end of ctx comes this way too.
			}
		}
	}
	return ctx.Err()
}
