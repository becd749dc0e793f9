package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

const postgresPassword = "larder-test"

var postgresSettings = []string{"-c", "fsync=off", "-c", "full_page_writes=off", "-c", "max_connections=300"}

var (
	quickPostgres   = sync.OnceValues(func() (string, error) { return startPostgres(postgresSettings) })
	durablePostgres = sync.OnceValues(func() (string, error) { return startPostgres(nil) })
)

// Postgres returns the URL of an empty database that is dropped after the test. Its server never syncs.
func Postgres(t testing.TB) string {
	t.Helper()
	return newDatabase(t, quickPostgres)
}

// DurablePostgres is Postgres on a server with the default settings, for benchmarks.
func DurablePostgres(t testing.TB) string {
	t.Helper()
	return newDatabase(t, durablePostgres)
}

func newDatabase(t testing.TB, server func() (address string, err error)) string {
	t.Helper()
	address, err := server()
	need(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	need(t, postgresExec(t.Context(), address, "CREATE DATABASE "+name))
	t.Cleanup(func() {
		if err := postgresExec(context.WithoutCancel(t.Context()), address, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("drop database: %v", err)
		}
	})
	return postgresURL(address, name)
}

func postgresURL(address, database string) string {
	return fmt.Sprintf("postgres://postgres:%s@%s/%s?sslmode=disable", postgresPassword, address, database)
}

func postgresExec(ctx context.Context, address, statement string) error {
	conn, err := pgx.Connect(ctx, postgresURL(address, "postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func startPostgres(settings []string) (string, error) {
	initdb, err := findProgram("initdb")
	if err != nil {
		return inContainer(err, func(ctx context.Context) (string, error) { return postgresContainer(ctx, settings) })
	}
	// The server must be of initdb's version, so take the one beside it.
	if initdb, err = filepath.EvalSymlinks(initdb); err != nil {
		return "", err
	}
	dir, err := scratchFolder("postgres")
	if err != nil {
		return "", err
	}
	attributes, err := unprivileged(dir)
	if err != nil {
		return "", err
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"-D", filepath.Join(dir, "data")}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, new(attributes)
		return cmd
	}
	output, err := command(initdb, "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return daemon{
		command: func(address string) *exec.Cmd {
			host, port, _ := net.SplitHostPort(address)
			args := append([]string{"-h", host, "-p", port, "-c", "unix_socket_directories="}, settings...)
			return command(filepath.Join(filepath.Dir(initdb), "postgres"), args...)
		},
		ready: func(ctx context.Context, address string) error { return postgresExec(ctx, address, "SELECT 1") },
		stop:  syscall.SIGQUIT, // at once, taking its children and shared memory along
	}.start()
}
