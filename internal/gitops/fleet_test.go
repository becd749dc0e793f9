package gitops

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

var someHash = digest.Of(nil).String()

// enter writes the files of a txtar archive to a fresh folder, and makes that the current one.
func enter(t *testing.T, archive string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := txtar.Write(txtar.Parse([]byte(strings.ReplaceAll(archive, "HASH", someHash))), "."); err != nil {
		t.Fatal(err)
	}
}

// outline reads a path, and describes each artifact in a line.
func outline(t *testing.T, path string, opts Options) (*Tree, []string) {
	t.Helper()
	tree, err := Read(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, b := range tree.Batches {
		lines = append(lines, "set "+b.Request.Set)
		for i, a := range b.Request.Artifacts {
			line := fmt.Sprint(filepath.ToSlash(b.Position(i).String()), " ", a.Name, " ", a.URL)
			if !a.SHA256.IsZero() {
				line += " pinned"
			}
			if a.Optional {
				line += " optional"
			}
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return tree, lines
}

func TestEveryShapeOfAFleetTreeIsRead(t *testing.T) {
	t.Setenv("PLATFORM", "macos")
	t.Setenv("VERSION", "4.2")
	enter(t, `
-- default.yml --
org_settings: {secrets: [{secret: $UNSET}]}
controls: {macos_setup: {bootstrap_package: "https://v.example/global.pkg"}}
-- teams/old.yaml --
name: Old
software:
  - url: https://v.example/bare.pkg
controls: {path: ../lib/controls.yml}
-- teams/no-team.yml --
name: No team
software:
-- teams/._resource-fork.yml --
rubbish: [
-- fleets/new.yml --
name: "💻 Workstations"
controls:
  setup_experience: {macos_bootstrap_package: "https://v.example/b3.pkg"}
software:
  packages:
    - path: ../lib/${PLATFORM}/editor.yml
      self_service: true
    - path: ../lib/macos/editor.yml
    - path: ../lib/list.yml
    - path: ../lib/macos/zoom.yml
    - path: ../lib/windows/zoom.yml
    - path: ../lib/dangling.sh
    - hash_sha256: HASH
    - {url: 'https://v.example/\$5/$FLEET_VAR_X', always_download: true}
  fleet_maintained_apps: [{slug: a/darwin}, {paths: ../lib/*.yml}]
  app_store_apps: [{app_store_id: "1"}]
-- lib/controls.yml --
setup_experience:
  bootstrap_package: https://v.example/b2.pkg
-- lib/macos/editor.yml --
url: https://v.example/editor-$VERSION.pkg
hash_sha256: HASH
-- lib/list.yml --
- url: https://v.example/1.deb
- url: https://v.example/2.deb
-- lib/macos/zoom.yml --
url: https://v.example/zoom.pkg
-- lib/windows/zoom.yml --
- url: https://v.example/zoom.msi
-- lib/unused.yml --
url: [
`)
	tree, got := outline(t, ".", Options{Set: "prod"})
	want := []string{
		"set prod/default",
		"default.yml:2 https://v.example/global.pkg",
		"set prod/No team",
		"set prod/Old",
		"teams/old.yaml:3 https://v.example/bare.pkg",
		"lib/controls.yml:2 https://v.example/b2.pkg",
		"set prod/💻 Workstations",
		"lib/macos/editor.yml:1 editor https://v.example/editor-4.2.pkg pinned",
		"lib/macos/editor.yml:1 editor https://v.example/editor-4.2.pkg pinned",
		"lib/list.yml:1 https://v.example/1.deb",
		"lib/list.yml:2 https://v.example/2.deb",
		"lib/macos/zoom.yml:1 https://v.example/zoom.pkg",
		"lib/windows/zoom.yml:1 https://v.example/zoom.msi",
		"fleets/new.yml:13 pinned optional",
		"fleets/new.yml:14 https://v.example/$5/$FLEET_VAR_X",
		"fleets/new.yml:3 https://v.example/b3.pkg",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]int{"Fleet-maintained app": 2, "App Store app": 1, "script package": 1}, tree.Skipped); diff != "" {
		t.Error(diff)
	}
	if tree, got := outline(t, "teams/old.yaml", Options{Set: "prod"}); !cmp.Equal(got, want[3:6]) || tree.Owns != "" {
		t.Errorf("one team's file gives %q, and owns %q", got, tree.Owns)
	}
}

func TestEveryFaultOfAFleetTreeIsReportedAtOnce(t *testing.T) {
	t.Setenv("EMPTY", "")
	enter(t, `
-- teams/a.yml --
name: A
software:
  packages:
    - path: ../lib/missing.yml
    - url: https://v.example/$UNSET_ONE
    - {url: "https://v.example/a", hash_sha256: abc}
    - {url: "https://v.example/a", hash_sha256: HASH, always_download: true}
    - self_service: true
    - {url: "https://v.example/a", hash_sha256: $EMPTY}
    - path: ../lib/broken.yml
-- teams/b.yml --
name: A
software:
  pakages: []
-- teams/c.yml --
softwares:
-- lib/broken.yml --
url: x
	self_service: true
`)
	_, err := Read(".", Options{})
	for _, want := range []string{
		"a.yml:4: cannot read lib", "a.yml:5: the variable $UNSET_ONE is not set", "a.yml:6: not a sha256", "a.yml:7: Fleet allows no",
		"a.yml:8: a package needs", "a.yml:9: $EMPTY is empty", "broken.yml:2: this line is indented with a tab",
		`b.yml:1: the name "A" is taken`, `b.yml:3: unknown key "pakages"`, `c.yml:1: unknown key "softwares"`, "c.yml:1: a team's file needs a name",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in:\n%v", want, err)
		}
	}
}

func TestPackageFileAsPeopleSaveIt(t *testing.T) {
	clean := "# Editor\nurl: https://v.example/é.pkg\nhash_sha256: " + someHash + "\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       string(wide),
		"upper case":   strings.Replace(clean, someHash, strings.ToUpper(someHash), 1),
		"stray spaces": "# Editor\nurl :  ' https://v.example/é.pkg '  \nhash_sha256:   \"" + someHash + " \"",
	} {
		enter(t, "-- teams/a.yml --\nname: A\nsoftware: {packages: [{path: ' ../editor.yaml '}]}\n")
		if err := os.WriteFile("editor.yaml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		tree, got := outline(t, ".", Options{})
		if got[1] != "editor.yaml:2 editor https://v.example/é.pkg pinned" || tree.Batches[0].Request.Artifacts[0].SHA256.String() != someHash {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestSampleTreesHaveTheirKnownCounts(t *testing.T) {
	samples := testenv.Samples(t, "fleet")
	type counts struct{ Teams, Packages, Pinned, Distinct, Bootstrap, Maintained int }
	for name, want := range map[string]counts{"large": {7, 134, 134, 98, 1, 16}, "small": {3, 3, 0, 3, 0, 0}} {
		tree, _ := outline(t, filepath.Join(samples, name), Options{})
		got := counts{Teams: len(tree.Batches), Maintained: tree.Skipped["Fleet-maintained app"]}
		distinct := map[string]bool{}
		all := Join(tree.Batches)
		for i, a := range all.Request.Artifacts {
			if all.Places[i].hashKey == "" {
				got.Bootstrap++
				continue
			}
			got.Packages++
			distinct[a.URL+a.SHA256.String()] = true
			if !a.SHA256.IsZero() {
				got.Pinned++
			}
		}
		if got.Distinct = len(distinct); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
