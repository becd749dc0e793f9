package render

import (
	"io"
	"log"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// warnings are the remarks of one rendering.
type warnings []string

func (w *warnings) add(text string) { *w = append(*w, printable(text)) }

func (w *warnings) sorted() []string { return slices.Compact(slices.Sorted(slices.Values(*w))) }

// helmLog stands in for the output of the standard logger, to which Helm writes directly and through slog's
// default handler. It keeps Helm's lines and passes on those of other goroutines.
type helmLog struct {
	others   io.Writer
	warnings warnings
}

var (
	// helmLogTurn is held by the one rendering that has the process's logger.
	helmLogTurn sync.Mutex
	logPrefix   = regexp.MustCompile(`^[\d/:. ]*(WARN |INFO |ERROR |[Ww]arning: )?`)
)

func captureHelmLog() *helmLog {
	helmLogTurn.Lock()
	l := &helmLog{others: log.Writer()}
	log.SetOutput(l)
	return l
}

func (l *helmLog) release() {
	log.SetOutput(l.others)
	helmLogTurn.Unlock()
}

func (l *helmLog) Write(line []byte) (int, error) {
	if !calledFromHelm() {
		return l.others.Write(line)
	}
	l.warnings.add(logPrefix.ReplaceAllString(strings.TrimSpace(string(line)), ""))
	return len(line), nil
}

func calledFromHelm() bool {
	var callers [16]uintptr // Only the logging packages lie between.
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for {
		frame, more := frames.Next()
		if strings.HasPrefix(frame.Function, "helm.sh/helm/") {
			return true
		}
		if !more {
			return false
		}
	}
}
