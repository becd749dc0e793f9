package server

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/larder-cache/larder/internal/web"
)

// observe makes h an http.Handler: it answers h's error, and measures and logs the request.
// The log has the route's pattern rather than the path, which may hold a link's signature.
func (s *Service) observe(pattern string, h handler) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		began := time.Now()
		w := &response{ResponseWriter: rw, ctx: r.Context(), patience: s.patience, status: http.StatusOK}
		id := requestID(r)
		r = r.WithContext(context.WithValue(r.Context(), requestIDKey{}, id))
		w.Header().Set(requestIDHeader, id)
		w.Header().Set("X-Content-Type-Options", "nosniff")

		err := h(w, pace(w, r))
		cut := err != nil && w.begun
		if err != nil && !cut {
			p := asProblem(err)
			if p.RequestID = id; pattern == "/" || pattern == pagePattern {
				web.ServeProblem(w, param(r, "page"), p)
			} else {
				writeProblem(w, p)
			}
		}

		took := time.Since(began)
		s.metrics.RequestDuration.WithLabelValues(pattern, knownMethod(r.Method), strconv.Itoa(w.status)).Observe(took.Seconds())
		level := slog.LevelDebug
		switch {
		case r.Context().Err() != nil:
		case cut || w.status >= http.StatusInternalServerError:
			level = slog.LevelError
		case err != nil && w.status != http.StatusNotFound && w.status != http.StatusUnauthorized:
			level = slog.LevelInfo // Those two are routine: helm and browsers meet them on their way.
		}
		if ctx := context.WithoutCancel(r.Context()); s.log.Enabled(ctx, level) {
			s.log.Log(ctx, level, "request", "method", r.Method, "route", pattern, "status", w.status, "took", took, "error", err)
		}
		if cut {
			// The status has gone out. Only a broken connection can still tell the client that the body is not whole.
			panic(http.ErrAbortHandler)
		}
	}
}

// knownMethod keeps a client from making up label values.
func knownMethod(method string) string {
	if slices.Contains(methods, method) {
		return method
	}
	return "other"
}
