package cli

import (
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// plainInterval is how often a log gets a line of progress: enough to show life, too seldom to bury anything.
const plainInterval = 10 * time.Second

// meter shows numbered transfers on standard error: bars on a terminal, a plain line now and then elsewhere.
// It is safe for concurrent use. Nothing else may print until it is closed.
type meter struct {
	mu       sync.Mutex
	closed   bool
	total    int
	finished map[int]bool
	done     map[int]int64 // bytes, by transfer
	bytes    int64         // their sum

	terminal *mpb.Progress // nil elsewhere
	bars     map[int]*mpb.Bar

	out      *printer
	lastLine time.Time
}

func (a *app) newMeter(transfers int) *meter {
	m := &meter{
		total: transfers, finished: map[int]bool{}, done: map[int]int64{}, bars: map[int]*mpb.Bar{},
		out: &a.stderr, lastLine: time.Now(),
	}
	if f, ok := a.stderr.w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		m.terminal = mpb.New(mpb.WithOutput(f), mpb.WithWidth(40))
	}
	return m
}

// advance says that transfer i has moved done bytes of length, which is 0 if unknown.
func (m *meter) advance(i int, name string, done, length int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return // A transport may go on reading a body after the reply has come.
	}
	m.bytes += done - m.done[i]
	m.done[i] = done
	if m.terminal == nil || done == 0 {
		m.plainLine()
		return
	}
	if m.bars[i] == nil {
		m.bars[i] = m.terminal.AddBar(0,
			mpb.PrependDecorators(decor.Name(printable(name), decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(amount)))
	}
	m.bars[i].SetTotal(length, false)
	m.bars[i].SetCurrent(done)
}

func amount(s decor.Statistics) string {
	if s.Total <= 0 {
		return size(s.Current)
	}
	return size(s.Current) + " of " + size(s.Total)
}

// finish says that transfer i has ended, well or badly.
func (m *meter) finish(i int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finished[i] = true
	if bar := m.bars[i]; bar != nil {
		bar.Abort(true)
		delete(m.bars, i)
	}
}

func (m *meter) plainLine() {
	if m.terminal == nil && time.Since(m.lastLine) >= plainInterval {
		m.lastLine = time.Now()
		m.out.linef("%d of %d done, %s so far", len(m.finished), m.total, size(m.bytes))
	}
}

// close wipes the bars.
func (m *meter) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for _, bar := range m.bars {
		bar.Abort(true)
	}
	if m.terminal != nil {
		m.terminal.Wait()
	}
}

// counter is a writer that advances one transfer by the length of what it is given.
type counter struct {
	meter        *meter
	index        int
	name         string
	done, length int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	c.meter.advance(c.index, c.name, c.done, c.length)
	return len(p), nil
}
