package yamlfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// read walks a list of {name, url, on}, and returns each item as "line name url on".
func read(name, text string) (string, error) {
	f, err := Parse(name, []byte(text))
	if err != nil {
		return "", err
	}
	var items []string
	for _, item := range f.Root().Items() {
		m, _ := item.Mapping()
		m.Only("name", "url", "on")
		name, _ := m.Get("name").Text()
		url, _ := m.Get("url").Text()
		items = append(items, fmt.Sprint(m.Get("name").Position().Line, " ", name, " ", url, " ", m.Get("on").Bool()))
	}
	return strings.Join(items, "; "), f.Err()
}

func TestFilesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	const want = "2 1.10 a/😀 true; 3 007  false"
	documents := map[string]string{
		"yaml":    "---\n- {name: 1.10, url: a/😀, on: yes}\n- name: 007\n---\n",
		"json":    "\t[\n\t{\"name\": 1.10, \"url\": \"a\\/\\ud83d\\ude00\", \"on\": true},\n\t{\"name\":\"007\", \"url\": null}\n]",
		"anchors": "#\n- &a {name: 1.10, url: a/😀, on: true}\n- {<<: [{url: '', on: no}, *a], name: 007}",
	}
	savers := map[string]func(string) string{
		"plain":          func(s string) string { return s },
		"BOM":            func(s string) string { return byteOrderMark + s },
		"CRLF":           func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"UTF-16LE":       func(s string) string { return inUTF16(binary.LittleEndian, byteOrderMark+s) },
		"UTF-16BE":       func(s string) string { return inUTF16(binary.BigEndian, byteOrderMark+s) },
		"UTF-16LE, bare": func(s string) string { return inUTF16(binary.LittleEndian, s) },
		"UTF-16BE, bare": func(s string) string { return inUTF16(binary.BigEndian, s) },
	}
	for kind, text := range documents {
		for saver, save := range savers {
			if got, err := read("f", save(text)); got != want || err != nil {
				t.Errorf("%s as %s: got %q, %v; want %q", kind, saver, got, err, want)
			}
		}
	}
}

func TestFaultsGiveFileLineAndCause(t *testing.T) {
	bomb := []byte("- &a0 [x, x]\n")
	for i := range 60 {
		bomb = fmt.Appendf(bomb, "- &a%d [*a%d, *a%d]\n", i+1, i, i)
	}
	for _, tc := range []struct{ name, text, want string }{
		{"f", "- name: a\n\turl: b\n- name: c\n", "f:2: this line is indented with a tab"},
		{"f", "- name: a\n- name: b\n  url: c\n url: d\n- name: e\n", "f:4: not valid YAML"},
		{"f", "- name: a\n- name: \"b\n- name: c\n", "f:2: not valid YAML"},
		{"f", "- name: a\n- *gone\n- name: c\n", "f:2: not valid YAML: unknown anchor"},
		{"f", "- name: a\n  name: b\n", `f:2: key "name" is given twice; the first is on line 1`},
		{"f", "[{\"name\": 1,\n\"name\": 2}]", `f:2: key "name" is given twice`},
		{"f", "- name: a\n- name: caf\xe9\n", "f:2: byte 0xE9 is not UTF-8"},
		{"f", "- name: \x1b[2J\n", "f:1: control character U+001B"},
		{"f", "- name: a\n---\n- name: b\n", "f:3: a second YAML document"},
		{"f", "- name: !secret a\n", `f:1: name has the tag "!secret"`},
		{"f", "- &a {<<: *a}\n", `f:1: alias "a" refers to a value that contains it`},
		{"f", "- {<<: text}\n", "f:1: << must be a mapping"},
		{"f", "name:\u00a0a\nurl: b\n", "f:1: this line has a no-break space"},
		{"f", "```yaml\n- name: a\n```\n", "f:1: this line is a Markdown code fence"},
		{"f", "name: a\n<<<<<<< HEAD\nurl: b\n=======\n", "f:2: this line begins a merge conflict"},
		{"f.json", "// note\n{\n  \"name\": 1\n}\n", "f.json:1: JSON has no comments"},
		{"f", string(bomb), "f:19: aliases expand to more than"},
		{"f", strings.Repeat("#", maxSize+1), "f: the file is larger than"},
		{"f", "\xff\xfea", "f: the file begins as UTF-16"},
		{"f.json", "[\n{\"name\": 1,\n}]", "f.json:3: not valid JSON"},
		{"f.json", strings.Repeat("[", 1<<20), "f.json:1: not valid JSON"},
		{"f", "- nane: a\n- on: maybe\n- url: [a]\n- colour: red\n", `f:1: unknown key "nane"; did you mean "name"?
f:2: on must be true or false, not "maybe"
f:3: url must be text, not a list
f:4: unknown key "colour"; the keys here are name, url, on`},
	} {
		if _, err := read(tc.name, tc.text); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("%.50q:\n got %v\nwant %s", tc.text, err, tc.want)
		}
	}
}

func TestAnyTextSurvivesJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("a0 \t\n\r\"'\\/#:&*<é😀\u2028\x00\x1b")
	for range 500 {
		runes := make([]rune, random.IntN(12))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		data, _ := json.MarshalIndent([]map[string]string{{"name": string(runes)}}, "", "\t")
		if got, err := read("f", string(data)); err != nil || got != "3 "+string(runes)+"  false" {
			t.Fatalf("%s: got %q, %v", data, got, err)
		}
	}
}

func FuzzFaultsAlwaysNameTheFile(f *testing.F) {
	for _, seed := range []string{"", "- &a {name: x}\n- {<<: *a}", `[{"name": 1}]`, "{", "\t", "? [a]\n: b", "a\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read("f", text); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("%q: %v", text, err)
		}
	})
}
