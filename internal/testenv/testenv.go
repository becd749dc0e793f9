// Package testenv gives tests real things to run against: Postgres, MinIO and
// an HTTP origin. It knows nothing of the code under test.
//
// A server comes from a program on the machine, else from Docker; with neither
// the test skips, or fails if LARDER_TEST_REQUIRE=1. Each server starts on
// first use and is shared by the test binary, whose TestMain must call [Main].
package testenv

import (
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
)

// Main runs the tests and then stops the servers that they started. It first
// replaces the AWS settings in the environment with those of the test MinIO,
// for this process and its children.
func Main(m *testing.M) int {
	if err := setCredentials(); err != nil {
		panic(err)
	}
	defer stopAll()
	defer saySkipped()
	return m.Run()
}

// Backend is a place for a service to keep its state. An empty Database means
// SQLite, and an empty Storage the disk.
type Backend struct{ Name, Database, Storage string }

// EachBackend runs f as a parallel subtest on each backend, with a fresh
// database and bucket.
func EachBackend(t *testing.T, f func(t *testing.T, b Backend)) {
	t.Helper()
	run := func(name string, storage func(Bucket) string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := Backend{Name: name}
			if storage != nil {
				b.Database, b.Storage = Postgres(t), storage(MinIO(t))
			}
			f(t, b)
		})
	}
	run("sqlite-disk", nil)
	run("postgres-s3", Bucket.S3URL)
	run("postgres-minio", Bucket.MinIOURL)
}

// missingError says that the machine lacks something, and how to get it.
type missingError string

func (e missingError) Error() string { return string(e) }

// need ends the test on an error: by a skip if something is merely missing.
func need(t testing.TB, err error) {
	t.Helper()
	if _, missing := errors.AsType[missingError](err); missing && os.Getenv("LARDER_TEST_REQUIRE") != "1" {
		Skip(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
}

var cleanups struct {
	sync.Mutex
	funcs []func()
}

// atExit has Main call f after the tests, last in first out.
func atExit(f func()) {
	cleanups.Lock()
	defer cleanups.Unlock()
	cleanups.funcs = append(cleanups.funcs, f)
}

func stopAll() {
	cleanups.Lock()
	defer cleanups.Unlock()
	for _, f := range slices.Backward(cleanups.funcs) {
		f()
	}
	cleanups.funcs = nil
}
