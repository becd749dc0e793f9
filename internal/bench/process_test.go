//go:build linux

package bench

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/larder-cache/larder/internal/testenv"
)

// serve starts a server and waits until a URL answers. It ends with the benchmark, if not before.
func serve(b *testing.B, cmd *exec.Cmd, probe string) (stop func()) {
	log, err := os.Create(filepath.Join(b.TempDir(), "log"))
	must(b, err)
	defer log.Close()
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	must(b, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
		_ = cmd.Wait()
	})
	b.Cleanup(stop)
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); time.Sleep(10 * time.Millisecond) {
		if resp, err := http.Get(probe); err == nil {
			must(b, resp.Body.Close())
			return stop
		}
	}
	said, _ := os.ReadFile(log.Name())
	b.Fatalf("%s did not start:\n%s", cmd.Path, said)
	return nil
}

// run runs a program in a folder to its end.
func run(b *testing.B, dir, program string, args ...string) []byte {
	cmd := exec.CommandContext(b.Context(), testenv.Program(b, program), args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", program, err, output)
	}
	return output
}

// exchange makes a request that must get a 200, and copies the reply to w.
func exchange(b *testing.B, req *http.Request, w io.Writer) http.Header {
	resp, err := http.DefaultClient.Do(req)
	must(b, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 1000))
		b.Fatalf("%s: %s: %s", req.URL, resp.Status, said)
	}
	_, err = io.Copy(w, resp.Body)
	must(b, err)
	return resp.Header
}

// ask is exchange for a request with no body, whose reply does not matter.
func ask(b *testing.B, method, url string) http.Header {
	req, err := http.NewRequestWithContext(b.Context(), method, url, nil)
	must(b, err)
	return exchange(b, req, io.Discard)
}

// number returns what the pattern's group matches in text.
func number(b *testing.B, pattern string, text []byte) float64 {
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if found == nil {
		b.Fatalf("there is no %s in:\n%s", pattern, text)
	}
	n, err := strconv.ParseFloat(string(found[1]), 64)
	must(b, err)
	return n
}
