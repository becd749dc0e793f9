package yamlfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

// edited runs a script on a mapping or a list of them. Its steps are "ITEM key=value", which adds after url, and "ITEM key", which deletes.
func edited(text, script string) (string, error) {
	f, err := Parse("f", []byte(text))
	if err != nil {
		return "", err
	}
	items := []Node{f.Root()}
	if f.Root().IsList() {
		items = f.Root().Items()
	}
	for step := range strings.SplitSeq(script, ";") {
		m, _ := items[step[0]-'0'].Mapping()
		if key, value, ok := strings.Cut(step[2:], "="); ok {
			m.Set(key, value, "url")
		} else {
			m.Delete(key)
		}
	}
	data, changed, err := f.Edited()
	if err == nil && changed == (string(data) == text) {
		return "", fmt.Errorf("changed is %v", changed)
	}
	return string(data), err
}

var shapes = []struct{ text, script, want string }{
	{"url: é😀 # c\n\n# d\nz: 1\n", "0 h=v", "url: é😀 # c\nh: v\n\n# d\nz: 1\n"},
	{"- url: a\n- z:\n  - 1\n  -\n", "0 h=123;1 h=12e45", "- url: a\n  h: \"123\"\n- z:\n  - 1\n  -\n  h: \"12e45\"\n"},
	{"#\nurl: a", "0 h=no", "#\nurl: a\nh: \"no\""},
	{"url: >- # c\n  a\n  # b\n\nz: 1\n", "0 h=v", "url: >- # c\n  a\n  # b\nh: v\n\nz: 1\n"},
	{"url: |+\n  a\n\nz: 1\n", "0 h=v", "url: |+\n  a\n\nh: v\nz: 1\n"},
	{"url: a\n  b\nz: 1\n", "0 h=v", "url: a\n  b\nh: v\nz: 1\n"},
	{"a: 'x''' # c\nb: \"x\\\"\"\nc:   # d\nd: ~\n", "0 a=it's;0 b=v;0 c=v;0 d=v", "a: 'it''s' # c\nb: \"v\"\nc: v   # d\nd: v\n"},
	{"a: | # c\n  x\nb: !!str &k x\nc:\n- 1\n", "0 a=v;0 b=v;0 c=v", "a: v # c\nb: !!str &k v\nc: v\n"},
	{"h: 'v'\n", "0 h=v;0 gone", "h: 'v'\n"},
	{"- {url: a, z: [1, {}]}\n- {}\n- {h}\n", "0 h=a,b;1 h=v;2 h=v", "- {url: a, h: \"a,b\", z: [1, {}]}\n- {h: v}\n- {h: v}\n"},
	{"{\n\t\"url\": \"a\"\n}\n", "0 h=v", "{\n\t\"url\": \"a\",\n\t\"h\": \"v\"\n}\n"},
	{"{\"url\":\"é\",\"z\":null}\n", "0 h=v;0 z=w", "{\"url\":\"é\",\"h\":\"v\",\"z\":\"w\"}\n"},
	{"{\n \"url\": 1,\n \"z\": true\n}\n", "0 z", "{\n \"url\": 1\n}\n"},
	{"- {a: 1, b: 2, c: 3}\n- {a: 1, b: 2}\n", "0 a;0 c;1 a;1 b", "- {b: 2}\n- {}\n"},
	{"- a: 1\n  b: 2\n  c: 3\n- a: 1\n  # c\n  b: 2\n- a: 1\n", "0 a;0 b;1 a;2 a", "- c: 3\n-\n  # c\n  b: 2\n- {}\n"},
	{"#\nurl: 'a\u2028 b'", "0 h=v", "#\nurl: 'a\u2028 b'\nh: v"},
	{"a: 1\nb: 2 # c", "0 b", "a: 1"},
	{"a: |\n x\nb: 2", "0 b", "a: |\n x\n"},
	{"- &a\n  url: a\n- *a\n", "0 h=v;1 h=v", "- &a\n  url: a\n  h: v\n- *a\n"},
	{"- h: &a x\n- h: *a\n", "1 h=v", "- h: &a x\n- h: v\n"},
	{"- h: &a x\n- h: *a\n", "0 h=v;1 h=x", "- h: &a v\n- h: x\n"},
	{"- &a {h: x}\n- <<: *a\n", "1 h=x", "- &a {h: x}\n- <<: *a\n"},
	{"- &a {h: x}\n- <<: *a\n", "0 h=v;1 h=x", "- &a {h: v}\n- <<: *a\n  h: x\n"},
	{"- &a {h: x}\n- {<<: *a, h: w}\n", "0 h=v", "- &a {h: v}\n- {<<: *a, h: w}\n"},
	{"- &a {h: x}\n- <<: *a\n", "0 h;1 h", "- &a {}\n- <<: *a\n"},
}

func TestEditsChangeNothingElse(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, save := range map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"BOM":      func(s string) string { return byteOrderMark + s + "\x1a" },
		"CRLF":     crlf,
		"CR":       strings.NewReplacer("\n", "\r").Replace,
		"UTF-16LE": func(s string) string { return inUTF16(binary.LittleEndian, byteOrderMark+crlf(s)) },
		"UTF-16BE": func(s string) string { return inUTF16(binary.BigEndian, s) },
	} {
		for _, tc := range shapes {
			if got, err := edited(save(tc.text), tc.script); got != save(tc.want) || err != nil {
				t.Errorf("%s %q, %s:\n got %q, %v\nwant %q", name, tc.text, tc.script, got, err, save(tc.want))
			}
		}
	}
}

func TestAddedLineEndsLikeItsNeighbour(t *testing.T) {
	const want = "- url: a\r\n  h: v\r\n- url: b\n  h: v\n"
	if got, err := edited("- url: a\r\n- url: b\n", "0 h=v;1 h=v"); got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestUnsafeEditsAreRefused(t *testing.T) {
	for _, tc := range []struct{ text, script, want string }{
		{"- 1\n- &a {url: a}\n- *a\n", "1 h=v;2 h=w", `f:2: "h" cannot be both set to "v" and set to "w"`},
		{"- h: &a x\n- h: *a\n", "0 h=v", `f:2: alias "a" stands for the value on line 1`},
		{"- h: [&a x]\n- h: *a\n", "0 h", `f:2: alias "a" stands for`},
		{"- &a {url: a}\n- <<: *a\n", "0 h=v", `f:2: this mapping merges (<<) one whose "h"`},
		{"- &a {h: a}\n- <<: *a\n", "0 h", `f:2: this mapping merges`},
		{"- &a {h: a}\n- <<: *a\n", "1 h", `f:2: cannot remove "h"`},
		{"- &a {h: a}\n- {<<: *a, h: b}\n", "1 h", `f:2: cannot remove "h"`},
		{"", "0 h=v", `f:1: cannot set "h"`},
		{"z: 1\nurl: |\n a", "0 h=v", "f:2: cannot edit YAML written this way"},
	} {
		if _, err := edited(tc.text, tc.script); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("%q, %s:\n got %v\nwant %s", tc.text, tc.script, err, tc.want)
		}
	}
}

func TestEditsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	words := []string{"a", "url", "0", "1e3", "no", "é😀", " ", "\n", ": ", " #", "'", "\"", "\\", ",", "{", "-", "~", "*", "?"}
	text := func() (s string) {
		for range random.IntN(4) {
			s += words[random.IntN(len(words))]
		}
		return s
	}
	key := func() string { return words[random.IntN(6)] }
	for round := range 3000 {
		want := []map[string]string{{}, {}}
		for range 6 {
			want[random.IntN(2)][key()] = strings.TrimLeft(text(), " \n") // The encoder mangles such block scalars.
		}
		var node yaml.Node
		if err := node.Encode(want); err != nil {
			t.Fatal(err)
		}
		node.Content[0].Style = yaml.FlowStyle
		data, _ := yaml.Marshal(&node)
		switch round % 4 {
		case 0:
			data, _ = json.Marshal(want)
		case 1:
			data, _ = json.MarshalIndent(want, "", " ")
		}
		f, err := Parse("f", data)
		if err != nil {
			t.Fatal(err)
		}
		for i, item := range f.Root().Items() {
			m, _ := item.Mapping()
			for _, k := range random.Perm(6)[:3] {
				if k := words[k]; random.IntN(2) == 0 {
					want[i][k] = text()
					m.Set(k, want[i][k], key())
				} else {
					delete(want[i], k)
					m.Delete(k)
				}
			}
		}
		out, _, err := f.Edited()
		var got []map[string]string
		if err = errors.Join(err, yaml.Unmarshal(out, &got)); err != nil || !cmp.Equal(want, got) || json.Valid(data) && !json.Valid(out) {
			t.Fatalf("%q became %q, %v; want %q", data, out, err, want)
		}
	}
}

func FuzzSetIsMadeOnceOrRefused(f *testing.F) {
	for _, tc := range shapes {
		f.Add(tc.text, "v")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		if file, err := Parse("f", []byte(text)); err != nil || strings.Contains(value, ";") || file.Root().IsList() && len(file.Root().Items()) == 0 {
			t.Skip()
		}
		script := "0 a;0 h=" + value
		once, err := edited(text, script)
		if _, refused := errors.AsType[Faults](err); refused {
			return
		}
		if twice, again := edited(once, script); err != nil || again != nil || twice != once {
			t.Errorf("%q became %q, %v, then %q, %v", text, once, err, twice, again)
		}
	})
}

func BenchmarkEdited(b *testing.B) {
	for _, n := range []int{2000, 20000} {
		for name, text := range map[string]string{"block": strings.Repeat("- url: a\n", n), "one line": "[" + strings.Repeat("{url: a},", n) + "]"} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				f, _ := Parse("f", []byte(text))
				for _, item := range f.Root().Items() {
					m, _ := item.Mapping()
					m.Set("h", "v", "url")
				}
				for b.Loop() {
					if _, _, err := f.Edited(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
