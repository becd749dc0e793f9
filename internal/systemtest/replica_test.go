//go:build unix

package systemtest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/larder-cache/larder/api"
)

// A replica is a process that serves on a loopback port.
type replica struct {
	*api.Client
	url  string
	http *http.Client

	process *os.Process
	stdin   io.Writer
	stdout  *json.Decoder
	exited  chan struct{}

	mu  sync.Mutex
	log []logLine
}

type logLine struct {
	Msg, URL string
	Blobs    int
	text     string
}

// launch starts a replica, which is killed when the test ends. It is of no use until awaitListening returns.
func launch(t *testing.T, s settings) *replica {
	t.Helper()
	program, err := os.Executable()
	check(t, err)
	text, err := json.Marshal(s)
	check(t, err)
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), replicaVariable+"="+string(text))
	// A paused process cannot see its input end, but the system hangs up on a stopped group that loses its parent.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())

	r := &replica{process: cmd.Process, stdin: stdin, stdout: json.NewDecoder(stdout), exited: make(chan struct{})}
	go func() {
		defer close(r.exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			line := logLine{text: lines.Text()}
			_ = json.Unmarshal(lines.Bytes(), &line) // A panic or a race report is plain text.
			r.mu.Lock()
			r.log = append(r.log, line)
			r.mu.Unlock()
		}
		_ = cmd.Wait() // Its state is read below.
	}()
	t.Cleanup(func() {
		r.kill()
		if cmd.ProcessState.Exited() || r.logged("WARNING: DATA RACE") {
			t.Errorf("replica %d crashed or raced:\n%s", r.process.Pid, r.tail(200))
		} else if t.Failed() {
			t.Logf("replica %d:\n%s", r.process.Pid, r.tail(10))
		}
	})
	return r
}

func (r *replica) awaitListening(t *testing.T) {
	t.Helper()
	eventually(t, func() error {
		dead := r.dead()
		if line, ok := r.find("listening"); ok {
			r.url = line.URL
			return nil
		}
		if dead {
			t.Fatal("the replica did not start")
		}
		return errors.New("the replica is not listening")
	})
	transport := &http.Transport{MaxIdleConnsPerHost: 32, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if r.dead() {
			return nil, syscall.ECONNREFUSED // Its port may be another's by now.
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	t.Cleanup(transport.CloseIdleConnections)
	r.http = &http.Client{Transport: transport, Timeout: patience}
	var err error
	r.Client, err = api.NewClient(r.url, api.WithHTTPClient(r.http))
	check(t, err)
}

// kill returns once the process has gone. It may have gone already.
func (r *replica) kill() {
	_ = r.process.Kill()
	<-r.exited
}

func (r *replica) dead() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

// stacks returns those of all the replica's goroutines.
func (r *replica) stacks(t *testing.T) (text []byte) {
	t.Helper()
	_, err := io.WriteString(r.stdin, "\n")
	check(t, err)
	check(t, r.stdout.Decode(&text))
	return text
}

// find returns the first line of the log that has this message, or is this text.
func (r *replica) find(message string) (logLine, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.log, func(line logLine) bool { return line.Msg == message || line.text == message })
	if i < 0 {
		return logLine{}, false
	}
	return r.log[i], true
}

func (r *replica) logged(message string) bool {
	_, ok := r.find(message)
	return ok
}

func (r *replica) awaitLog(t *testing.T, message string) {
	t.Helper()
	eventually(t, func() error {
		if !r.logged(message) {
			return errors.New("the replica has not logged: " + message)
		}
		return nil
	})
}

func (r *replica) tail(lines int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var b strings.Builder
	for _, line := range r.log[max(len(r.log)-lines, 0):] {
		b.WriteString(line.text + "\n")
	}
	return b.String()
}
