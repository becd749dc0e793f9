package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// mergeTexts merges texts labelled 1.yaml, 2.yaml and so on.
func mergeTexts(t *testing.T, s Strategy, texts ...string) Values {
	t.Helper()
	var sources []Source
	for i, text := range texts {
		sources = append(sources, Source{Label: fmt.Sprintf("%d.yaml", i+1), Data: []byte(text)})
	}
	v, err := Merge(sources, s)
	if err != nil {
		t.Fatalf("%v\nin %q", err, texts)
	}
	return v
}

var awkwardScalars = []any{
	nil, nil, true, 0, -1.5, 1e21, 1e-7, 12345678901, "", "yes", "N", "010", "1.10", "1:30", "~", "null", "<<", "=", "2024-01-05",
	"a: b # c", " lead", "two\nlines\n", "a \nb", "a\n\n b", "\nx", "a\n---\nb", "tab\t", "é😀\u2028", "\x1b[0m", strings.Repeat("long ", 300),
}

func randomTable(r *rand.Rand, depth int) map[string]any {
	table := map[string]any{}
	for range r.IntN(5) {
		key := string(rune('a' + r.IntN(3)))
		if text, ok := awkwardScalars[r.IntN(len(awkwardScalars))].(string); ok && len(text) < 100 && r.IntN(4) == 0 {
			key = text
		}
		table[key] = randomValue(r, depth-1)
	}
	return table
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(3); {
	case depth > 0 && kind == 0:
		return randomTable(r, depth)
	case depth > 0 && kind == 1:
		list := make([]any, r.IntN(3))
		for i := range list {
			list[i] = randomValue(r, depth-1)
		}
		return list
	}
	return awkwardScalars[r.IntN(len(awkwardScalars))]
}

// randomSources returns values files of one or two documents.
func randomSources(t *testing.T, r *rand.Rand) []string {
	t.Helper()
	texts := make([]string, 1+r.IntN(4))
	for i := range texts {
		for range 1 + r.IntN(2) {
			doc, err := json.Marshal(randomTable(r, 4))
			if err != nil {
				t.Fatal(err)
			}
			texts[i] += "---\n" + string(doc) + "\n"
		}
	}
	return texts
}

func TestOverrideIsHelmsMergeAndConcatenationDiffersOnlyInLists(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 1))
	joined := 0
	// endsAlike holds of lists when the longer ends with the shorter.
	endsAlike := cmp.Comparer(func(a, b []any) bool {
		n := min(len(a), len(b))
		return cmp.Equal(a[len(a)-n:], b[len(b)-n:])
	})
	for range 1000 {
		texts := randomSources(t, r)
		want := map[string]any{}
		for _, text := range texts {
			table, err := loader.LoadValues(strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			want = loader.MergeMaps(want, table)
		}
		if diff := cmp.Diff(want, mergeTexts(t, Override, texts...).root.table()); diff != "" {
			t.Fatalf("override of %q (-helm +got):\n%s", texts, diff)
		}
		got := mergeTexts(t, ListConcatenate, texts...).root.table()
		if diff := cmp.Diff(want, got, endsAlike); diff != "" {
			t.Fatalf("listConcatenate of %q (-helm +got):\n%s", texts, diff)
		}
		if !cmp.Equal(want, got) {
			joined++
		}
	}
	if joined < 50 {
		t.Errorf("only %d cases joined a list", joined)
	}
}

func TestYAMLReadsBackTheSame(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 2))
	for i := range 1000 {
		v := mergeTexts(t, ListConcatenate, randomSources(t, r)...)
		text, err := v.YAML(i%2 == 0)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(v.root.table(), mergeTexts(t, Override, string(text)).root.table()); diff != "" {
			t.Fatalf("%s\nreads back otherwise:\n%s", text, diff)
		}
	}
}

func TestExplainNamesSources(t *testing.T) {
	v, err := Merge([]Source{
		{"base", []byte("m: {list: [a, b], gone: 1, kept: yes}\nempty: []\n")},
		{"x\nevil: 1", []byte("m: {list: [a], gone: null}\ntext: \"a\\nb\\n\"\n")},
	}, ListConcatenate)
	if err != nil {
		t.Fatal(err)
	}
	got, err := v.YAML(true)
	if err != nil {
		t.Fatal(err)
	}
	want := `empty: [] # base
m: # base + "x\nevil: 1"
  gone: null # "x\nevil: 1"
  kept: true # base
  list: # base + "x\nevil: 1"
    - a
    - b
    - a
text: | # "x\nevil: 1"
  a
  b
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestValuesReadAsPeopleSaveThem(t *testing.T) {
	const text = "a: yes\nb: |\n  é\n---\nc: 010\nd:\n"
	wide := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		s, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
		return s
	}
	for name, saved := range map[string]string{
		"plain": text, "BOM": "\uFEFF" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16LE": wide(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": wide(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		data := []byte(saved)
		v, err := Merge([]Source{{name, data}}, Override)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := v.MarshalJSON(); string(got) != `{"a":true,"b":"é\n","c":8,"d":null}` {
			t.Errorf("%s: got %s", name, got)
		}
		if !bytes.Equal(data, []byte(saved)) {
			t.Errorf("%s: the source was changed", name)
		}
	}
}

func TestBadValuesNameSourceAndLine(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for want, text := range map[string]string{
		"v:4: this line is indented with a tab": "a: 1\n---\nb:\n\tc: 1\n",
		"v:3: values must be a mapping":         "a: 1\n---\n- b\n",
		"v:2: byte 0xE9 is not UTF-8":           "a: 1\nb: \xe9\n",
		"v:2: cannot unmarshal":                 "a: 1\nb: .inf\nc: 2\n",
		"aliases expand":                        string(bomb),
		"limit of 100 documents":                strings.Repeat("---\n", 101),
		"limit of 100 levels":                   strings.Repeat("{a: ", 101) + "1" + strings.Repeat("}", 101),
		"limit of 8 MiB":                        strings.Repeat("#", MaxValuesSize+1),
	} {
		if _, err := Merge([]Source{{"v", []byte(text)}}, Override); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Merge(nil, "append"); err == nil {
		t.Error("an unknown strategy was accepted")
	}
}
