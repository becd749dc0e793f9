//go:build linux

package bench

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/larder-cache/larder/api"
)

// hitter returns a service that holds the artifacts, and a function that times a batch of them into a set.
func hitter(b *testing.B, artifacts []api.Artifact, flags ...string) (l *larder, hits func() float64) {
	l = startLarder(b, b.TempDir(), flags...)
	l.ensure(artifacts, api.ResultFetched)
	return l, l.hits(artifacts)
}

func (l *larder) hits(artifacts []api.Artifact) func() float64 {
	return func() float64 {
		ms, _ := l.ensure(artifacts, api.ResultHit)
		return ms
	}
}

func BenchmarkHits(b *testing.B) {
	n := startNginx(b)
	artifacts := n.publish(1000, 1024)
	var urls []string
	for _, a := range artifacts {
		urls = append(urls, n.cached(a))
	}
	heads := func(b *testing.B) func() float64 {
		return func() float64 {
			return milliseconds(func() {
				for _, url := range urls {
					ask(b, http.MethodHead, url)
				}
			})
		}
	}

	for _, backend := range backends {
		once(b, backend.name, func(b *testing.B) {
			_, hits := hitter(b, artifacts, backend.flags(b)...)
			compare(b, "ms", 101, hits, heads(b))
		})
	}
	once(b, "disk-new-revision", func(b *testing.B) {
		l, _ := hitter(b, artifacts)
		compare(b, "ms", 21, func() float64 {
			artifacts[0].Name += "x"
			return l.hits(artifacts)()
		}, heads(b))
	})
	once(b, "minio-unconfirmed", func(b *testing.B) {
		flags := onMinIO(b)
		l, _ := hitter(b, artifacts, flags...)
		compare(b, "ms", 5, func() float64 {
			l.stop() // A new process has confirmed nothing.
			l = startLarder(b, l.dir, flags...)
			return l.hits(artifacts)()
		}, heads(b))
	})
}

// The peer here is a batch of 1,000 in a catalog of 1,000.
func BenchmarkScale(b *testing.B) {
	artifacts := startNginx(b).publish(10_000, 1024)
	once(b, "10000-hits", func(b *testing.B) {
		_, many := hitter(b, artifacts)
		_, few := hitter(b, artifacts[:1000])
		compare(b, "ms", 21, many, few)
	})
	once(b, "million-blobs", func(b *testing.B) {
		crowded, _ := hitter(b, artifacts[:1000])
		crowded.stop()
		addRows(b, crowded.dir, 1_000_000)
		_, few := hitter(b, artifacts[:1000])
		compare(b, "ms", 41, startLarder(b, crowded.dir).hits(artifacts[:1000]), few)
	})
}

// addRows gives a catalog so many more blobs, each with a source. They have no objects, and nothing asks for them.
func addRows(b *testing.B, dir string, count int) {
	db, err := sql.Open("sqlite", filepath.Join(dir, "catalog.db")+"?_pragma=cache_size(-1000000)")
	must(b, err)
	defer db.Close()
	_, err = db.ExecContext(b.Context(), fmt.Sprintf(`
		BEGIN;
		CREATE TEMP TABLE extra AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			SELECT lower(hex(randomblob(32))) AS hash, unixepoch() * 1000 AS now FROM n ORDER BY 1;
		INSERT INTO blobs (digest, object_key, size, filename, uploaded, created_at, used_at, keep_until, checked_at)
			SELECT hash, 'sha256/ab/' || hash || '.0123456789abcdef', 1024, 'package.pkg', FALSE, now, now, now, now FROM extra;
		INSERT INTO sources (url_key, url, digest, etag, last_modified, checks, checked_at)
			SELECT hash, 'https://vendor.example/' || hash, hash, '', '', 1, now FROM extra;
		INSERT INTO sightings (url_key, digest, size, filename, first_seen, last_seen)
			SELECT hash, hash, 1024, 'package.pkg', now, now FROM extra;
		COMMIT`, count))
	must(b, err)
}
