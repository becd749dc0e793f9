package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const repository = "../.."

// A page is a Markdown file of the repository.
type page struct {
	prose   []string // by line, and empty for those of a code block
	blocks  []block
	anchors []string
}

// A block is fenced code.
type block struct {
	language, section, text string
	line                    int // of its first line of code
}

var (
	heading     = regexp.MustCompile(`^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan    = regexp.MustCompile("`[^`]+`")
	// invocation finds the arguments of larder where it stands as a command, up to where a shell, or a sentence, would end them.
	invocation = regexp.MustCompile("(?:^|[(`|&;$]|run:|do|=\\S*) *larder ((?:[a-z]|--)(?:\\\\\\||'[^']*'|[^|&;#`)])*)")
	quoted     = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	flagName   = regexp.MustCompile(`^\[?(--?[a-z][a-z0-9-]*)`)
)

func readPage(t *testing.T, name string) (p page) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(repository, name))
	noError(t, err)
	section, fenced := "", false
	for i, line := range strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n") {
		p.prose = append(p.prose, "")
		switch language, fence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case fence:
			if fenced = !fenced; fenced {
				p.blocks = append(p.blocks, block{language: language, section: section, line: i + 2})
			}
		case fenced:
			p.blocks[len(p.blocks)-1].text += line + "\n"
		case heading.MatchString(line):
			section = heading.FindStringSubmatch(line)[1]
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(section), ""), " ", "-"))
		default:
			p.prose[i] = line
		}
	}
	return p
}

// pages returns the names of the manual's pages, from the top of the repository.
func pages(t *testing.T) []string {
	top, _ := filepath.Glob(filepath.Join(repository, "*.md"))
	docs, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if len(top) == 0 || len(docs) == 0 {
		t.Fatal("found no pages")
	}
	names := slices.Concat(top, docs)
	for i, path := range names {
		names[i] = strings.TrimPrefix(filepath.ToSlash(path), repository+"/")
	}
	return names
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	t.Parallel()
	linked := map[string]bool{}
	for _, name := range pages(t) {
		for i, line := range readPage(t, name).prose {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if strings.Contains(match[1], "://") {
					continue
				}
				file, anchor, _ := strings.Cut(match[1], "#")
				target := name
				if file != "" {
					target = filepath.ToSlash(filepath.Join(filepath.Dir(name), file))
				}
				linked[target] = linked[target] || name == "README.md"
				if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
					t.Errorf("%s:%d: there is no %s", name, i+1, target)
				} else if anchor != "" && !slices.Contains(readPage(t, target).anchors, anchor) {
					t.Errorf("%s:%d: %s has no heading for #%s", name, i+1, target, anchor)
				}
			}
		}
	}
	for _, name := range pages(t) {
		if strings.HasPrefix(name, "docs/") && !linked[name] {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}

// checkInvocation returns an error unless the arguments name a command, and only flags that it has.
func checkInvocation(arguments string) error {
	words := strings.Fields(quoted.ReplaceAllString(arguments, "TEXT"))
	root := (&app{}).rootCommand()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(words)
	if err != nil {
		return err
	}
	if cmd.DisableFlagParsing {
		rest = words[:slices.Index(words, cmd.Name())] // The others are helmfile's.
	}
	if cmd.HasSubCommands() && len(rest) > 0 && rest[0][0] >= 'a' && rest[0][0] <= 'z' {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest[0])
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for _, word := range rest {
		match := flagName.FindStringSubmatch(word)
		if match == nil {
			continue
		}
		name := strings.TrimLeft(match[1], "-")
		if cmd.Flags().Lookup(name) == nil && (len(name) > 1 || cmd.Flags().ShorthandLookup(name) == nil) {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), match[1])
		}
	}
	return nil
}

func TestCheckInvocationNoticesWhatDoesNotExist(t *testing.T) {
	t.Parallel()
	for _, arguments := range []string{"fetch", "sets drop a", "ensure --prune", "pull a b [--force]", "get -x", "--quiet helmfile sync"} {
		if checkInvocation(arguments) == nil {
			t.Errorf("larder %s passes", arguments)
		}
	}
}

// eachCommand visits every command but the root.
func eachCommand(parent *cobra.Command, visit func(*cobra.Command)) {
	for _, cmd := range parent.Commands() {
		visit(cmd)
		eachCommand(cmd, visit)
	}
}

func TestDocsAndHelpNameOnlyCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	checked := 0
	check := func(place string, first int, code string) {
		for i, line := range strings.Split(code, "\n") {
			line, _, _ = strings.Cut(line, "# ")
			for _, match := range invocation.FindAllStringSubmatch(line, -1) {
				checked++
				if err := checkInvocation(match[1]); err != nil {
					t.Errorf("%s:%d: larder %s: %v", place, first+i, match[1], err)
				}
			}
		}
	}
	for _, name := range pages(t) {
		p := readPage(t, name)
		for _, b := range p.blocks {
			if slices.Contains([]string{"sh", "yaml", "console"}, b.language) {
				check(name, b.line, b.text)
			}
		}
		for i, line := range p.prose {
			for _, span := range codeSpan.FindAllString(line, -1) {
				if strings.HasPrefix(span, "`larder ") {
					check(name, i+1, span)
				}
			}
		}
	}
	eachCommand((&app{}).rootCommand(), func(cmd *cobra.Command) { check(cmd.CommandPath()+" --help", 1, cmd.Example) })
	if checked == 0 {
		t.Error("found no command to check")
	}
}

func TestEveryCommandAndFlagIsInTheDocs(t *testing.T) {
	t.Parallel()
	var manual strings.Builder
	for _, name := range pages(t) {
		data, err := os.ReadFile(filepath.Join(repository, name))
		noError(t, err)
		manual.Write(data)
	}
	reference := strings.Join(readPage(t, "docs/commands.md").prose, "\n")
	eachCommand((&app{}).rootCommand(), func(cmd *cobra.Command) {
		if name := strings.TrimPrefix(cmd.CommandPath(), "larder "); !strings.Contains(reference, "`"+name) {
			t.Errorf("docs/commands.md lacks the command %s", name)
		}
		cmd.InheritedFlags() // This merges them into Flags.
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !regexp.MustCompile("--" + f.Name + `[^a-z-]`).MatchString(manual.String()) {
				t.Errorf("no page names --%s of %s", f.Name, cmd.CommandPath())
			}
		})
	})
}
