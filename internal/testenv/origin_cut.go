package testenv

import (
	"net/http"
	"sync/atomic"
)

// Cut returns a handler that answers as h does, but drops the connection
// after the given number of body bytes, in each of its first few replies.
func Cut(h http.HandlerFunc, after, times int) http.HandlerFunc {
	var replies atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if replies.Add(1) <= int64(times) {
			w = &cutWriter{ResponseWriter: w, left: after}
		}
		h(w, r)
	}
}

type cutWriter struct {
	http.ResponseWriter
	left int
}

func (w *cutWriter) Write(p []byte) (int, error) {
	if len(p) <= w.left {
		w.left -= len(p)
		return w.ResponseWriter.Write(p)
	}
	// The connection is about to go, so neither error matters.
	_, _ = w.ResponseWriter.Write(p[:w.left])
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}
