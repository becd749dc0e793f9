// Package bench measures Larder beside nginx, curl and helm. It has only benchmarks, and they need Linux:
//
//	go test ./internal/bench -bench . -timeout 30m
//
// docs/performance.md has the method and the figures.
package bench
