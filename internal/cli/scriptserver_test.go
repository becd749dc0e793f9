package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

type serverKey struct{}

// backgroundServer is a script's "larder serve" process.
type backgroundServer struct {
	cmd     *exec.Cmd
	drained chan struct{} // closed when its log ends
}

// serverCommand is one of:
//
//	server start [FLAG…]   start a server, and put its address in $LARDER_SERVER
//	server kill            end it with no warning
//	server stop            send SIGTERM, and check that it exits with status 0
func serverCommand(ts *testscript.TestScript, _ bool, args []string) {
	s := ts.Value(serverKey{}).(*backgroundServer)
	switch args[0] {
	case "start":
		s.start(ts, args[1:])
	case "kill":
		_ = s.end(os.Kill)
	case "stop":
		ts.Check(s.end(syscall.SIGTERM))
	default:
		ts.Fatalf("unknown: server %s", args[0])
	}
}

func (s *backgroundServer) start(ts *testscript.TestScript, flags []string) {
	cmd := exec.Command("larder", append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json"}, flags...)...)
	for _, v := range os.Environ() {
		if !strings.HasPrefix(v, "LARDER_") {
			cmd.Env = append(cmd.Env, v)
		}
	}
	for _, name := range []string{"LARDER_DATA", "LARDER_DATABASE", "LARDER_STORAGE"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	log, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	s.cmd, s.drained = cmd, make(chan struct{})
	ts.Defer(func() { _ = s.end(os.Kill) })

	defer func() {
		go func() {
			defer close(s.drained)
			_, _ = io.Copy(io.Discard, log)
		}()
	}()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		ts.Logf("%s", lines.Text())
		var entry struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			ts.Setenv("LARDER_SERVER", entry.URL)
			return
		}
	}
	ts.Fatalf("the server ended without listening")
}

func (s *backgroundServer) end(signal os.Signal) error {
	cmd := s.cmd
	if cmd == nil {
		return nil
	}
	s.cmd = nil
	if err := cmd.Process.Signal(signal); err != nil {
		return err
	}
	<-s.drained
	return cmd.Wait()
}
