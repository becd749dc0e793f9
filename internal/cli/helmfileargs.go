package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// takeGlobalFlags sets the global flags that args begin with, and returns the rest.
// Cobra does not say which stood before the command's name, so --log-level, which both programs have, goes to both.
func takeGlobalFlags(flags *pflag.FlagSet, args []string) ([]string, error) {
	var shared []string
	for len(args) > 0 && strings.HasPrefix(args[0], "--") {
		name, value, attached := strings.Cut(args[0][2:], "=")
		flag := flags.Lookup(name)
		if flag == nil {
			break
		}
		switch args = args[1:]; {
		case attached:
		case flag.NoOptDefVal != "":
			value = flag.NoOptDefVal
		case len(args) == 0:
			return nil, fmt.Errorf("--%s needs a value", name)
		default:
			value, args = args[0], args[1:]
		}
		if err := flags.Set(name, value); err != nil {
			return nil, err
		}
		if name == "log-level" {
			shared = append(shared, "--log-level="+value)
		}
	}
	return append(shared, args...), applyEnvironment(flags)
}

// A helmfileCall is a command line for helmfile, and what Larder must know of it.
type helmfileCall struct {
	args []string

	command, file, helm, helmArgs string
	help                          bool
	// stateFlags are those that decide what a templated tree says.
	stateFlags []string
}

func parseHelmfileCall(args []string) (helmfileCall, error) {
	call := helmfileCall{args: args}
	flags := pflag.NewFlagSet("helmfile", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolVarP(&call.help, "help", "h", false, "")
	flags.StringVarP(&call.file, "file", "f", os.Getenv("HELMFILE_FILE_PATH"), "")
	flags.StringVar(&call.helmArgs, "args", "", "")
	flags.StringArrayP("selector", "l", nil, "")
	for name, short := range map[string]string{
		"environment": "e", "helm-binary": "b", "kustomize-binary": "k", "namespace": "n", "chart": "c", "kube-context": "", "kubeconfig": "",
		"state-values-file": "", "state-values-set": "", "state-values-set-string": "",
	} {
		flags.FuncP(name, short, "", func(value string) error {
			call.stateFlags = append(call.stateFlags, "--"+name+"="+value)
			if name == "helm-binary" {
				call.helm = value
			}
			return nil
		})
	}
	// An unknown flag is taken to have a value, so these would swallow the command's name.
	for name, short := range map[string]string{
		"interactive": "i", "quiet": "q", "version": "v", "allow-no-matching-release": "", "color": "", "no-color": "", "debug": "",
		"disable-force-update": "", "enable-live-output": "", "enforce-plugin-verification": "", "sequential-helmfiles": "",
		"skip-deps": "", "skip-refresh": "", "strip-args-values-on-exit-error": "", "oci-plain-http": "",
	} {
		flags.BoolP(name, short, false, "")
	}
	if err := flags.Parse(args); err != nil {
		return call, err
	}
	if plain, _ := flags.GetBool("oci-plain-http"); plain {
		call.stateFlags = append(call.stateFlags, "--oci-plain-http")
	}
	call.command = flags.Arg(0)
	call.helm = cmp.Or(call.helm, os.Getenv("HELMFILE_HELM_BINARY"), "helm")
	if call.file == "-" && call.needsCharts() {
		return call, errors.New("a helmfile on standard input cannot be read by both programs; save it to a file")
	}
	return call, nil
}

func (c helmfileCall) needsCharts() bool {
	return !c.help && !slices.Contains([]string{"", "cache", "completion", "create", "help", "init", "print-env", "repos", "version"}, c.command)
}

// routedArgs returns the command line with the flags that keep helmfile and helm from fetching indexes.
// They come last, where they win.
func (c helmfileCall) routedArgs() []string {
	added := []string{"--skip-refresh"}
	if c.command == "deps" {
		added = []string{"--skip-repos", "--args=" + strings.TrimSpace(c.helmArgs+" --skip-refresh")}
	}
	end := slices.Index(c.args, "--")
	if end < 0 {
		end = len(c.args)
	}
	return slices.Concat(c.args[:end], added, c.args[end:])
}
