//go:build unix

package systemtest

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/larder-cache/larder/internal/testenv"
	"github.com/larder-cache/larder/server"
)

// replicaVariable holds settings as JSON, and makes the test binary a replica.
const replicaVariable = "LARDER_TEST_REPLICA"

func TestMain(m *testing.M) {
	if text, ok := os.LookupEnv(replicaVariable); ok {
		fmt.Fprintln(os.Stderr, "replica:", serve(text))
		os.Exit(1)
	}
	// The parallel tests mostly wait for leases to run out, so the number of cores is no guide. -parallel still overrides this.
	testing.Init()
	if err := flag.Set("test.parallel", "64"); err != nil {
		panic(err)
	}
	os.Exit(testenv.Main(m))
}

// settings are what a replica is started with.
type settings struct {
	DataDir, Database, Storage string
	Grace, Retain              time.Duration
	KeepRevisions              int
	DiskCacheSize              int64

	KillAt     string // a step of a miss, at which the process kills itself
	WaitAt     string // a step of a miss, which goes no further until SIGCONT
	SmallFiles bool   // whether no file may grow past diskSize
}

// serve is the whole life of a replica. It logs JSON to standard error, and returns only if it fails.
func serve(text string) error {
	var s settings
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return err
	}
	go answerParent()
	if s.SmallFiles {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: diskSize, Max: diskSize}); err != nil {
			return err
		}
	}
	ctx := context.Background()
	service, err := server.Open(ctx, server.Config{
		DataDir: s.DataDir, Database: s.Database, Storage: s.Storage,
		Grace: s.Grace, Retain: s.Retain, KeepRevisions: s.KeepRevisions, DiskCacheSize: s.DiskCacheSize,
		AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		Logger:    slog.New(&trap{Handler: slog.NewJSONHandler(os.Stderr, nil), killAt: s.KillAt, waitAt: s.WaitAt}),
	})
	if err != nil {
		return err
	}
	listener, err := service.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	return service.Serve(ctx, listener)
}

// answerParent answers each line of input with the stacks of all goroutines. The input ends when the parent does.
func answerParent() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		stacks := make([]byte, 4<<20)
		_ = json.NewEncoder(os.Stdout).Encode(stacks[:runtime.Stack(stacks, true)])
	}
	os.Exit(1)
}

// trap is a log handler that stops a miss at the step that it is logging.
type trap struct {
	slog.Handler
	killAt, waitAt string
}

// trapped is what a replica logs when it reaches its trap.
const trapped = "trapped"

func (h *trap) Enabled(context.Context, slog.Level) bool { return true }

func (h *trap) Handle(ctx context.Context, record slog.Record) error {
	if record.Level > slog.LevelDebug {
		return h.Handler.Handle(ctx, record)
	}
	for attr := range record.Attrs {
		step := attr.Value.String()
		if record.Message != "miss" || attr.Key != "step" || step != h.killAt && step != h.waitAt {
			continue
		}
		resumed := make(chan os.Signal, 1)
		signal.Notify(resumed, syscall.SIGCONT)
		_ = h.Handler.Handle(ctx, slog.NewRecord(record.Time, slog.LevelInfo, trapped, 0))
		if step == h.killAt {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		<-resumed
	}
	return nil
}
