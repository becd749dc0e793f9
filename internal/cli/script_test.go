package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

type withServers struct{ m *testing.M }

func (w withServers) Run() int { return testenv.Main(w.m) }

func TestMain(m *testing.M) {
	testscript.Main(withServers{m}, map[string]func(){"larder": func() { os.Exit(Main()) }})
}

// TestScripts runs the scripts whose outcome no backend could change.
func TestScripts(t *testing.T) {
	t.Parallel()
	params := scriptParams(t, testenv.Backend{}, true)
	params.Dir = "testdata/script"
	testscript.Run(t, params)
}

// TestScriptsOnEachBackend runs each script on a backend of its own, with a server and without.
func TestScriptsOnEachBackend(t *testing.T) {
	t.Parallel()
	scripts, _ := filepath.Glob("testdata/backends/*.txtar")
	if len(scripts) == 0 {
		t.Fatal("no scripts")
	}
	for _, script := range scripts {
		for mode, served := range map[string]bool{"server": true, "local": false} {
			t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar")+"-"+mode, func(t *testing.T) {
				t.Parallel()
				testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
					params := scriptParams(t, b, served)
					params.Files = []string{script}
					testscript.Run(t, params)
				})
			})
		}
	}
}

type originKey struct{}

// scriptParams gives each script an origin at $ORIGIN, and these commands. Unless served, "server" does nothing.
func scriptParams(t *testing.T, b testenv.Backend, served bool) testscript.Params {
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"exits":     exitsCommand,
		"expand":    expandCommand,
		"python":    pythonCommand,
		"chart":     chartCommand,
		"remember":  rememberCommand,
		"origin":    originCommand,
		"server":    serverCommand,
		"samefiles": samefilesCommand,
	}
	if !served {
		commands["server"] = func(*testscript.TestScript, bool, []string) {}
	}
	return testscript.Params{
		Cmds: commands,
		Setup: func(env *testscript.Env) error {
			origin := testenv.NewOrigin(t)
			env.Values[originKey{}] = origin
			env.Values[indexesKey{}] = &indexes{t, origin, testenv.NewPythonIndex(t, origin), map[[2]string]string{}}
			env.Values[serverKey{}] = &backgroundServer{}
			env.Setenv("ORIGIN", origin.URL)
			env.Setenv("LARDER_DATA", filepath.Join(env.WorkDir, "data"))
			env.Setenv("LARDER_DATABASE", b.Database)
			env.Setenv("LARDER_STORAGE", b.Storage)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			for _, v := range os.Environ() {
				if strings.HasPrefix(v, "AWS_") {
					env.Vars = append(env.Vars, v)
				}
			}
			return nil
		},
	}
}

// exitsCommand is "exits STATUS PROGRAM ARGS…": exec, with an exact exit status.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// rememberCommand is "remember VAR": it puts the last command's output in $VAR.
func rememberCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

// expandCommand is "expand FILE…": it fills in the variables in each file.
func expandCommand(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(os.Expand(ts.ReadFile(name), ts.Getenv)), 0o600))
	}
}

// originCommand is one of:
//
//	origin serve PATH FILE [VAR]   serve FILE at PATH, and put its hash in $VAR
//	origin generate N DIR          serve N random files, copy them to DIR, and pin them in a larder.yaml
//	origin requests N              check that N requests have come in all
//	origin stop
func originCommand(ts *testscript.TestScript, _ bool, args []string) {
	origin := ts.Value(originKey{}).(*testenv.Origin)
	switch args[0] {
	case "serve":
		body := []byte(ts.ReadFile(args[2]))
		origin.Serve(args[1], body)
		if len(args) > 3 {
			ts.Setenv(args[3], digest.Of(body).String())
		}
	case "generate":
		n, err := strconv.Atoi(args[1])
		ts.Check(err)
		ts.Check(os.MkdirAll(ts.MkAbs(args[2]), 0o700))
		manifest := []byte("artifacts:\n")
		for i := range n {
			name, body := fmt.Sprintf("app-%d.pkg", i), testenv.Bytes(uint64(i), 1000+i*9000)
			ts.Check(os.WriteFile(filepath.Join(ts.MkAbs(args[2]), name), body, 0o600))
			manifest = fmt.Appendf(manifest, "  - url: %s\n    sha256: %s\n", origin.Serve(name, body), digest.Of(body))
		}
		ts.Check(os.WriteFile(ts.MkAbs("larder.yaml"), manifest, 0o600))
	case "requests":
		if got := strconv.Itoa(origin.Requests()); got != args[1] {
			ts.Fatalf("the origin has had %s requests, want %s", got, args[1])
		}
	case "stop":
		origin.Stop()
	default:
		ts.Fatalf("unknown: origin %s", args[0])
	}
}

// samefilesCommand is "samefiles WANT GOT": each file in the folder WANT has its equal in GOT.
func samefilesCommand(ts *testscript.TestScript, _ bool, args []string) {
	files, err := os.ReadDir(ts.MkAbs(args[0]))
	if err != nil || len(files) == 0 {
		ts.Fatalf("nothing to compare in %s: %v", args[0], err)
	}
	for _, f := range files {
		if ts.ReadFile(filepath.Join(args[0], f.Name())) != ts.ReadFile(filepath.Join(args[1], f.Name())) {
			ts.Fatalf("%s differs", f.Name())
		}
	}
}
