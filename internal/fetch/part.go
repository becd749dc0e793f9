package fetch

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
)

// span is the bytes of a file from start up to, but not including, end.
type span struct{ start, end int64 }

func (s span) size() int64 { return s.end - s.start }

// part is a span that a goroutine of its own writes into the file, ahead of the hash.
// It makes one request and never retries: what it leaves undone is resumed like any other cut.
type part struct {
	span
	cancel  context.CancelFunc
	landed  atomic.Int64  // how many of its bytes are in the file
	flowing chan struct{} // closed once any are
	done    chan struct{} // closed when the goroutine ends
	err     error         // why it fell short; read only after done
}

// startPart runs receive on a new goroutine, which stop ends.
func startPart(ctx context.Context, s span, receive func(context.Context, *part) error) *part {
	ctx, cancel := context.WithCancel(ctx)
	p := &part{span: s, cancel: cancel, flowing: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer cancel()
		p.err = receive(ctx, p)
	}()
	return p
}

// stop returns once p no longer touches the file or holds a turn at the host.
func (p *part) stop() {
	p.cancel()
	<-p.done
}

func (p *part) begun() bool { return p.landed.Load() > 0 }

func (p *part) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// flows waits until p has either brought bytes or given up, and reports which.
func (p *part) flows(ctx context.Context) bool {
	select {
	case <-p.flowing:
	case <-p.done:
	case <-ctx.Done():
	}
	return p.begun()
}

// land writes body to p's place in file. After each write it signals news, without waiting.
func (p *part) land(file *File, body io.Reader, news chan<- struct{}) error {
	src := &source{r: body, size: p.size(), limit: file.maxSize}
	dst := file.sinkAt(p.start)
	buf := make([]byte, largeBuffer)
	for {
		chunk, more, readErr := src.next(buf)
		if err := dst.write(chunk); err != nil {
			return err
		}
		if n := int64(len(chunk)); n > 0 && p.landed.Add(n) == n {
			close(p.flowing)
		}
		select {
		case news <- struct{}{}:
		default:
		}
		if readErr != nil {
			return fmt.Errorf("the range from byte %d: %w", p.start, readErr)
		}
		if !more {
			return nil
		}
	}
}
