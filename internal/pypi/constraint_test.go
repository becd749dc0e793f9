package pypi

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

func TestManifestVersions(t *testing.T) {
	versions := strings.Fields("3.0rc1 3.0 3.0.2 3.0.10 3.1.dev1 3.1 30.0 junk")
	for _, tt := range []struct {
		text, want string
		exact      bool
	}{
		{"", "3.0 3.0.2 3.0.10 3.1 30.0", false},
		{"3", "3.0 3.0.2 3.0.10 3.1", false},
		{"3.0", "3.0 3.0.2 3.0.10", false},
		{"3.0.*", "3.0 3.0.2 3.0.10", false},
		{"3.0.2", "3.0.2", true},
		{"3.0rc1", "3.0rc1", true},
		{"=3.0", "3.0", true},
		{"==3.0.0", "3.0", true},
		{">=3.0.2, <4", "3.0.2 3.0.10 3.1", false},
		{">=3.0rc1,<3.1", "3.0rc1 3.0 3.0.2 3.0.10", false},
		{"!=3.0rc1,>3.0.10", "3.1 30.0", false},
	} {
		c, err := ParseConstraint(tt.text)
		var got []string
		for _, v := range versions {
			if c.Allows(v) {
				got = append(got, v)
			}
		}
		if err != nil || strings.Join(got, " ") != tt.want || c.Exact() != tt.exact {
			t.Errorf("%q allows %v, exact %t, error %v; want %s, %t", tt.text, got, c.Exact(), err, tt.want, tt.exact)
		}
	}
	for _, text := range []string{"latest", "^3.0", "~=3", ">=3.*", ">=3 <4", ">1+local", "==", ","} {
		if _, err := ParseConstraint(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: error %v, want one that names it", text, err)
		}
	}
}

const oracle = `
import json, sys
try:
    from pip._vendor.packaging.specifiers import SpecifierSet
    from pip._vendor.packaging.version import Version as V
except ImportError:
    print("[]")
    sys.exit()
print(json.dumps([
    {"Order": (V(c["Version"]) > V(c["Bound"])) - (V(c["Version"]) < V(c["Bound"])),
     "Allows": SpecifierSet(c["Specifier"]).contains(c["Version"], prereleases=True)}
    for c in json.load(sys.stdin)]))
`

func TestVersionsAgreeWithPip(t *testing.T) {
	python := testenv.Program(t, "python3")
	random := rand.New(rand.NewPCG(4, 40))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	base := func() string {
		return pick("", "", "", "", "", "1!") + pick("1.0", "1.0.0", "1.1", "1.0.2", "1.0.10", "2.0")
	}
	suffix := func() string {
		return pick("", "", "", "a1", "-beta.2", "RC1", "c1") + pick("", "", "", ".post1", "-2", "rev") + pick("", "", "", ".dev1", "dev")
	}
	local := func() string { return pick("", "", "", "+a", "+2", "+10", "+a.1") }
	type question struct{ Version, Bound, Specifier string }
	questions := make([]question, 10000)
	for i := range questions {
		operator, bound, wildcard := pick("==", "!=", "~=", "<", "<=", ">", ">="), base(), ""
		// Releases of packaging disagree with each other over <, > and ~= on a suffixed bound.
		switch {
		case operator == "<=" || operator == ">=":
			bound += suffix()
		case operator != "==" && operator != "!=":
		case random.IntN(3) == 0:
			wildcard = ".*"
		default:
			bound += suffix() + local()
		}
		questions[i] = question{pick("", "", "v", "0") + base() + suffix() + local(), bound, operator + bound + wildcard}
		if wildcard != "" { // They also pad a short pre-release differently.
			questions[i].Version = pick("1.0.0", "1.0.2", "1.1.0", "1!1.0.0") + suffix() + local()
		}
	}
	input, err := json.Marshal(questions)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "-c", oracle)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var answers []struct {
		Order  int
		Allows bool
	}
	if err := json.Unmarshal(output, &answers); err != nil {
		t.Fatal(err)
	}
	if len(answers) == 0 {
		testenv.Skip(t, "python3 has no pip")
	}
	for i, q := range questions {
		r, _, err := parseRequirement("p" + q.Specifier)
		if err != nil {
			t.Fatal(err)
		}
		if order, allows := Compare(q.Version, q.Bound), r.Allows(q.Version); order != answers[i].Order || allows != answers[i].Allows {
			t.Errorf("%s against %s: order %d, allowed %t; pip says %+v", q.Version, q.Specifier, order, allows, answers[i])
		}
	}
}
