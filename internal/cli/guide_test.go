//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/larder-cache/larder/internal/testenv"
)

// A guide is a page that a test follows from top to bottom, in a folder and a home of its own.
// The test fails unless it takes every command and every YAML block of the page, in order.
type guide struct {
	t      *testing.T
	page   string
	steps  []block // a line of a sh block, or a whole yaml block
	swaps  []string
	dir    string
	env    []string
	origin *testenv.Origin
}

// follow opens a page, or one section of it. Every vendor that the page names is the guide's origin.
func follow(t *testing.T, page, section string) *guide {
	t.Parallel()
	testenv.Program(t, "sh")
	g := &guide{t: t, page: page, dir: t.TempDir(), origin: testenv.NewOrigin(t)}
	g.env = slices.DeleteFunc(testenv.HelmEnv(t), func(v string) bool { return strings.HasPrefix(v, "LARDER_") || strings.HasPrefix(v, "GITHUB_") })
	g.setenv("GORACE=atexit_sleep_ms=0")
	for _, host := range []string{"vendor", "charts", "config", "packages"} {
		g.swap("https://"+host+".example", g.origin.URL)
	}
	for _, b := range readPage(t, page).blocks {
		switch {
		case section != "" && b.section != section:
		case b.language == "yaml":
			g.steps = append(g.steps, b)
		case b.language == "sh":
			for i, line := range strings.Split(strings.TrimSpace(b.text), "\n") {
				g.steps = append(g.steps, block{language: "sh", line: b.line + i, text: line})
			}
		}
	}
	t.Cleanup(func() {
		if len(g.steps) > 0 && !t.Skipped() && !t.Failed() {
			t.Errorf("%s:%d: the test does not run this:\n%s", page, g.steps[0].line, g.steps[0].text)
		}
	})
	return g
}

// swap has the page's text read with an example replaced. A later swap wins.
func (g *guide) swap(example, actual string) { g.swaps = append([]string{example, actual}, g.swaps...) }

func (g *guide) setenv(settings ...string) { g.env = append(g.env, settings...) }

func (g *guide) localized(text string) string {
	g.t.Helper()
	text = strings.NewReplacer(g.swaps...).Replace(text)
	if strings.Contains(text, ".example") || strings.Contains(text, "…") {
		g.t.Fatalf("%s has an example that the test does not replace:\n%s", g.page, text)
	}
	return text
}

// next takes the page's next step, which must begin as the test expects.
func (g *guide) next(language, beginning string) string {
	g.t.Helper()
	if len(g.steps) == 0 {
		g.t.Fatalf("%s ends before %q", g.page, beginning)
	}
	step := g.steps[0]
	if g.steps = g.steps[1:]; step.language != language || !strings.HasPrefix(step.text, beginning) {
		g.t.Fatalf("%s:%d: the test expects %s that begins with %q, and the page has:\n%s", g.page, step.line, language, beginning, step.text)
	}
	return g.localized(step.text)
}

// write makes a file that the page takes its reader to have.
func (g *guide) write(name, text string) {
	g.t.Helper()
	path := filepath.Join(g.dir, name)
	noError(g.t, os.MkdirAll(filepath.Dir(path), 0o700))
	noError(g.t, os.WriteFile(path, []byte(g.localized(text)), 0o600))
}

// saveManifest writes the page's next block as larder.yaml.
func (g *guide) saveManifest() {
	g.t.Helper()
	g.write("larder.yaml", g.next("yaml", ""))
}

// run runs the page's next command. Its output must match each of the patterns.
func (g *guide) run(beginning string, status int, patterns ...string) (stdout string) {
	g.t.Helper()
	return g.shell(g.next("sh", beginning), status, patterns...)
}

func (g *guide) command(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = g.dir, g.env
	return cmd
}

// shell runs a command of the test's own.
func (g *guide) shell(line string, status int, patterns ...string) (stdout string) {
	g.t.Helper()
	var out, complaints strings.Builder
	cmd := g.command(line)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	err := cmd.Run()
	output := out.String() + complaints.String()
	if g.t.Logf("$ %s\n%s", line, output); cmd.ProcessState.ExitCode() != status {
		g.t.Fatalf("got %v, want exit status %d", err, status)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			g.t.Fatalf("the output does not match %q", pattern)
		}
	}
	return strings.TrimSpace(out.String())
}

// start runs a command that does not end, and returns the submatches once its output matches ready.
// When the test ends, it must stop cleanly on SIGTERM.
func (g *guide) start(line, ready string) []string {
	g.t.Helper()
	var output lockedBuffer
	cmd := g.command("exec env " + line)
	cmd.Stdout, cmd.Stderr = &output, &output
	noError(g.t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // Its state is checked below.
	}()
	g.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended.
		if <-ended; !cmd.ProcessState.Success() {
			g.t.Errorf("%s: %s\n%s", line, cmd.ProcessState, &output)
		}
	})
	pattern, patience := regexp.MustCompile(ready), time.After(time.Minute)
	for {
		if match := pattern.FindStringSubmatch(output.String()); match != nil {
			g.t.Logf("$ %s\n%s", line, &output)
			return match
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-ended:
		case <-patience:
		}
		g.t.Fatalf("%s never printed %q:\n%s", line, ready, &output)
	}
}

const (
	guideAdminToken = "the-admin-token-of-a-guide"
	listeningAt     = `msg=listening .*url=(\S+)\s`
)

// useServer starts the service that the page calls larder.example, and has the commands use it as its admin.
func (g *guide) useServer() {
	g.t.Helper()
	url := g.start("larder serve --listen 127.0.0.1:0 --allow-net 127.0.0.1 --admin-token "+guideAdminToken, listeningAt)[1]
	g.swap("https://larder.example", url)
	g.setenv("LARDER_SERVER="+url, "LARDER_TOKEN="+guideAdminToken)
	g.setenv("READ_TOKEN=" + g.shell("larder token create reader --role read", 0))
}

// useCluster gives the test cluster under each of the contexts, with a new namespace as their default. The first is the current one.
func (g *guide) useCluster(contexts ...string) (cluster *testenv.Cluster, namespace string) {
	g.t.Helper()
	cluster = testenv.Kubernetes(g.t)
	namespace = cluster.Namespace(g.t)
	config := fmt.Appendf(nil, "apiVersion: v1\nkind: Config\ncurrent-context: %s\ncontexts:\n", contexts[0])
	for _, name := range contexts {
		config = fmt.Appendf(config, "  - {name: %s, context: {cluster: test, user: test, namespace: %s}}\n", name, namespace)
	}
	g.write(".contexts", string(config))
	g.setenv("KUBECONFIG=" + filepath.Join(g.dir, ".contexts") + ":" + cluster.Kubeconfig)
	return cluster, namespace
}
