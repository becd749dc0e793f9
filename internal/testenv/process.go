package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	pollInterval = 25 * time.Millisecond
)

var errExited = errors.New("exited before it was ready")

// daemon describes a server that runs until Main ends.
type daemon struct {
	command func(address string) *exec.Cmd
	ready   func(ctx context.Context, address string) error
	stop    syscall.Signal
}

// start runs d on a loopback address, which it returns once d is ready. It
// tries again if d exits, since another process may have taken the port.
func (d daemon) start() (address string, err error) {
	for range 3 {
		if address, err = freeAddress(); err != nil {
			return "", err
		}
		if err = d.startOn(address); !errors.Is(err, errExited) {
			break
		}
	}
	return address, err
}

func (d daemon) startOn(address string) error {
	var output bytes.Buffer
	cmd := d.command(address)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = time.Second
	dieWithParent(cmd, d.stop)

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The parent that Linux watches is the thread, so keep it alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // the output says more than the status
	}()
	if err := <-started; err != nil {
		return err
	}
	stop := func() {
		if cmd.Process.Signal(d.stop) != nil {
			_ = cmd.Process.Kill() // Windows has no other signal
		}
		<-exited
	}

	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		err := d.ready(ctx, address)
		if err == nil {
			atExit(stop)
			return nil
		}
		select {
		case <-exited:
			return fmt.Errorf("%s %w:\n%s", cmd.Path, errExited, &output)
		case <-ctx.Done():
			stop()
			return fmt.Errorf("%s is not ready: %w\n%s", cmd.Path, err, &output)
		case <-time.After(pollInterval):
		}
	}
}

// FreeAddress returns a loopback address on which nothing listened a moment ago.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := freeAddress()
	need(t, err)
	return address
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// scratchFolder returns a folder that lasts until Main ends.
func scratchFolder(name string) (string, error) {
	dir, err := os.MkdirTemp("", "larder-"+name+"-")
	if err != nil {
		return "", err
	}
	atExit(func() { os.RemoveAll(dir) })
	return dir, nil
}
