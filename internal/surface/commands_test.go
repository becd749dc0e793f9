package surface

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/cli"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) `)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
)

func TestCommandsAndFlags(t *testing.T) { hold(t, "commands.txt", helpOf(t)) }

// helpOf reads a command's flags, and its subcommands with theirs, from --help. The root has the global flags.
func helpOf(t *testing.T, words ...string) []string {
	var help strings.Builder
	if status := cli.Run(t.Context(), append([]string{"help"}, words...), &help, io.Discard); status != 0 {
		t.Fatalf("help %s exited with %d", words, status)
	}
	section := func(heading string) string {
		_, rest, _ := strings.Cut(help.String(), "\n"+heading+":\n")
		body, _, _ := strings.Cut(rest, "\n\n")
		return body
	}
	command := strings.Join(append([]string{"larder"}, words...), " ")
	lines := []string{command}
	for _, m := range flagLine.FindAllStringSubmatch(section("Flags"), -1) {
		for _, name := range m[1:] {
			if name != "" && m[2] != "--help" {
				lines = append(lines, command+" "+name)
			}
		}
	}
	for _, m := range commandLine.FindAllStringSubmatch(section("Available Commands"), -1) {
		lines = append(lines, helpOf(t, append(slices.Clone(words), m[1])...)...)
	}
	return lines
}
