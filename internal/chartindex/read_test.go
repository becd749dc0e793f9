package chartindex

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

const plain = `apiVersion: v1
entries:
  app:
  - name: app
    version: 1.9.0
    urls:
    - app-1.9.0.tgz
  - name: app
    version: 1.10
    description: middle
  db:
  - name: db
    version: v2.0.0+a
generated: today
`

const (
	everything = "app@1.10 app@1.9.0 db@v2.0.0+a"
	lessMiddle = "app@1.9.0 db@v2.0.0+a"
)

func middle(lines string) string { return strings.Replace(plain, "description: middle", lines, 1) }

func bomb() string {
	lines := []string{"a0: &a0 [x, x, x, x, x, x, x, x]"}
	for i := range 12 {
		lines = append(lines, fmt.Sprintf("a%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8)))
	}
	return strings.Join(lines, "\n    ")
}

var forms = map[string]struct {
	index, want string
	skipped     int
}{
	"plain":            {plain, everything, 0},
	"BOM and CRLF":     {"\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), everything, 0},
	"no apiVersion":    {strings.TrimPrefix(plain, "apiVersion: v1\n"), everything, 0},
	"all indented":     {"  " + strings.ReplaceAll(plain, "\n", "\n  "), everything, 0},
	"odd fields":       {middle("x: 1\n    x: 2\n    created: ''\n    type: plugin\n    digest: abc\n    appVersion: 1.10\n    annotations: {a: true}"), everything, 0},
	"odd lists":        {middle("maintainers: [null, me]\n    keywords: k\n    dependencies: [null, {name: a, alias: a.b}, {name: b}, {name: b, version: 1}]"), everything, 0},
	"control":          {middle("description: a\x01\x7f\xff\u0085b"), everything, 0},
	"unindented quote": {middle("description: \"a\nb\""), everything, 0},
	"syntax error":     {middle("description: a: b"), lessMiddle, 1},
	"tab":              {middle("\n\thome: a"), lessMiddle, 1},
	"open quote":       {middle(`description: "a`), lessMiddle, 1},
	"stray setting":    {middle("description: a\nnote: b"), everything, 0},
	"damaged name":     {strings.Replace(plain, "db:", "db", 1), everything, 1},
	"bad entries":      {middle("\n  - null\n  - version: latest\n  - version: 1.0.0.1"), everything, 3},
	"repeats":          {middle(strings.Repeat("\n  - version: 1.9.0", 3000)), everything, 0},
	"alias bomb":       {middle(bomb()), lessMiddle, 1},
	"alias loop":       {middle("<<: &a {<<: *a}"), lessMiddle, 1},
	"merge":            {"entries:\n  a:\n  - &a {version: 1.0.0}\n  b:\n  - <<: *a\n", "a@1.0.0 b@1.0.0", 0},
	"flow":             {"{entries: {a: [{version: 1.10},]}}", "a@1.10", 0},
	"JSON":             {`{"x":[{}],"entries":{"a":[null,{"version":1.10,"home":"\/\ud83d\ude00"}],"b":null}}`, "a@1.10", 1},
	"no charts":        {"entries: {}", "", 0},
}

func mustRead(t testing.TB, index string) *Index {
	t.Helper()
	x, err := Read(strings.NewReader(index))
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func all(x *Index) []Version {
	var versions []Version
	for _, chart := range x.Charts() {
		versions = append(versions, x.Versions(chart)...)
	}
	return versions
}

func list(x *Index) string {
	var names []string
	for _, v := range all(x) {
		names = append(names, v.Chart+"@"+v.Version)
	}
	return strings.Join(names, " ")
}

func written(t testing.TB, versions []Version) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, versions); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestBadEntryCostsOnlyItself(t *testing.T) {
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			if x := mustRead(t, form.index); list(x) != form.want || x.Skipped() != form.skipped {
				t.Errorf("got %q and %d skipped, want %q and %d", list(x), x.Skipped(), form.want, form.skipped)
			}
		})
	}
}

func TestUTF16ReadsLikeUTF8(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		index, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		if got := list(mustRead(t, index)); err != nil || got != everything {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestRubbishNamesItsCause(t *testing.T) {
	for index, want := range map[string]string{
		" \n":                              "empty",
		"<!DOCTYPE html>":                  "HTML",
		"\x1f\x8b\x08":                     "gzip",
		"Not Found":                        `no "entries"`,
		"entries:\n":                       `no "entries"`,
		`{"entries":[]}`:                   `no "entries"`,
		`{"entries":{"a":[{"version":1}]}`: "cut off",
		`{"entries":{"a":[{"vers`:          "cut off",
		"entries:\n  a:\n  - version: x":   `version "x" is not`,
	} {
		if _, err := Read(strings.NewReader(index)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", index, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessIndexIsRefused(t *testing.T) {
	if _, err := Read(endless{}); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestFindPrefersExactText(t *testing.T) {
	x := mustRead(t, "entries: {a: [{version: v1.0.0}, {version: 1.0.0}, {version: v2.0.0+a}]}")
	for ask, want := range map[string]string{"1.0.0": "1.0.0", "v1.0.0": "v1.0.0", "2.0.0+a": "v2.0.0+a", "2.0.0": "", "latest": ""} {
		if v, ok := x.Find("a", ask); v.Version != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v, want %q", ask, v.Version, ok, want)
		}
	}
}

func TestAnyTextSurvivesReadingAndWriting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 6))
	words := []string{"\n", "- ", ": ", "#", `"`, "'", "entries:", "---", "é😀", "*a", "1.10", " ", "|", `\`}
	for range 200 {
		entries := map[string][]map[string]string{}
		var want []Version
		for i := range 1 + random.IntN(8) {
			v := Version{Chart: fmt.Sprint("c", random.IntN(3)), Version: fmt.Sprint("1.", i), URL: "u", Digest: digest.Of([]byte{byte(i)})}
			for range random.IntN(12) {
				v.URL += words[random.IntN(len(words))]
			}
			want = append(want, v)
			entries[v.Chart] = append(entries[v.Chart], map[string]string{"version": v.Version, "urls": v.URL, "digest": v.Digest.String()})
		}
		index, err := yaml.Marshal(map[string]map[string][]map[string]string{"entries": entries})
		if err != nil {
			t.Fatal(err)
		}
		for _, index := range []string{string(index), written(t, want)} {
			if diff := cmp.Diff(written(t, want), written(t, all(mustRead(t, index)))); diff != "" {
				t.Fatalf("%s\n%s", index, diff)
			}
		}
	}
}

func FuzzWhatIsWrittenReadsTheSame(f *testing.F) {
	for _, form := range forms {
		if len(form.index) < 4096 {
			f.Add(form.index)
		}
	}
	f.Fuzz(func(t *testing.T, index string) {
		x, err := Read(strings.NewReader(index))
		if err != nil {
			return
		}
		if again := mustRead(t, written(t, all(x))); list(again) != list(x) || again.Skipped() != 0 {
			t.Errorf("got %q, want %q", list(again), list(x))
		}
	})
}

func TestArchiveGivesItsTopChart(t *testing.T) {
	chart := testenv.Chart(t, "app", "1", "A/Chart.yaml", "name: inner\nversion: 9", "Chart.yaml", "\uFEFFname: app\r\nversion: 1.10\r\nurls: [x]\r\nkubeVersion: '>1'")
	v, err := FromArchive(bytes.NewReader(chart))
	if want := (Version{Chart: "app", Version: "1.10", KubeVersion: ">1", details: `{"apiVersion":"v1"}`}); err != nil || v != want {
		t.Errorf("got %+v, %v", v, err)
	}
	for want, archive := range map[string][]byte{
		"not a .tgz":       []byte("<html>some page"),
		"semantic version": testenv.Chart(t, "app", "latest"),
		"over 1 MiB":       testenv.Chart(t, "app", "1", "Chart.yaml", strings.Repeat("#", maxChartYAML+1)),
		"aliases":          testenv.Chart(t, "app", "1", "Chart.yaml", "    "+bomb()),
	} {
		if _, err := FromArchive(bytes.NewReader(archive)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkRead27MB(b *testing.B) {
	var index strings.Builder
	index.WriteString("entries:\n  app:\n")
	for i := 0; index.Len() < 27e6; i++ {
		fmt.Fprintf(&index, "  - name: app\n    version: 1.%d.0\n    digest: %s\n    urls:\n    - app.tgz\n    keywords:\n%s",
			i, digest.Of(nil), strings.Repeat("    - a keyword that takes up a line\n", 20))
	}
	b.SetBytes(int64(index.Len()))
	for b.Loop() {
		mustRead(b, index.String())
	}
}
