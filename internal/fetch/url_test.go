package fetch

import (
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func mustParse(t testing.TB, text string) URL {
	t.Helper()
	u, err := ParseURL(text)
	if err != nil {
		t.Fatalf("ParseURL(%q): %v", text, err)
	}
	return u
}

func TestURLsAreCanonicalButNeverReencoded(t *testing.T) {
	for text, want := range map[string]string{
		" HTTPS://Vendor.Example:443/A.pkg#top\n": "https://vendor.example/A.pkg",
		"http://h:80":                  "http://h/",
		"http://h:443?x":               "http://h:443/?x",
		"http://[0::1]:0080/":          "http://[::1]/",
		"https://me:p@ss@h/a":          "https://h/a",
		"https://bücher.example/é?q=é": "https://xn--bcher-kva.example/%C3%A9?q=%C3%A9",
		"https://h/a b+c%2fd|e":        "https://h/a%20b+c%2fd%7Ce",
		"https://h/100%.zip":           "https://h/100%25.zip",
		"https://h//a/../b?z=1&a=+ %2": "https://h//a/../b?z=1&a=+%20%2",
	} {
		if got := mustParse(t, text).Source(); got != want {
			t.Errorf("Source of %q = %q, want %q", text, got, want)
		}
	}
}

func TestBadURLsAreRefusedWithoutEchoingSecrets(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                   "empty",
		"ftp://me:hunter2@h/":                "must start with",
		"h/a?token=hunter2":                  "must start with",
		"https:///a?token=hunter2":           "no host",
		"https://me:hunter2/x@h/":            "percent-encoded",
		"https://me:hunter2?x@h/":            "percent-encoded",
		"https://h:65536/?e=a@b&key=hunter2": "port",
		"https://h!/#hunter2":                "host",
		"https://h/a\nb?sig=hunter2":         "control",
		"https://h/\xff?sig=hunter2":         "UTF-8",
		"https://h/?key=hunter2" + strings.Repeat("a", MaxURLLength): "limit",
		"https://h/" + strings.Repeat("é", MaxURLLength/4):           "once escaped",
	} {
		if _, err := ParseURL(text); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("ParseURL(%.50q) = %v, want %q and no secret", text, err, cause)
		}
		if got := Mask(text); strings.Contains(got, "hunter2") {
			t.Errorf("Mask(%.50q) = %q", text, got)
		}
	}
}

func TestMaskHidesSecretsAndKeepsTheRest(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:pw@h/a?v=1.2&X-Amz-Signature=ab;os=mac": "https://h/a?v=1.2&X-Amz-Signature=***;os=mac",
		"https://h/a?%74oken=x&key=":                        "https://h/a?%74oken=***&key=",
		"https://h/a?t=0123456789abcdef01234567":            "https://h/a?t=***",
		"https://h/a?0123456789abcdef01234567":              "https://h/a?***",
		"https://h/a?next=https%3A%2F%2Fg%2F%3Fsig%3Dx":     "https://h/a?next=***",
		"postgres://me:p/w@db/x?password=y&sslmode=disable": "postgres://db/x?password=***&sslmode=disable",
		"not a \x1b[31mURL":                                 "not a \ufffd[31mURL",
	} {
		if got := Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFilenamesAreSafeEverywhere(t *testing.T) {
	for name, want := range map[string]string{
		"../../x":                            "x",
		`C:\a\b.msi`:                         "b.msi",
		"..":                                 "",
		"  a:b?.pkg.  ":                      "a_b_.pkg",
		"nul.txt":                            "_nul.txt",
		"console.txt":                        "console.txt",
		"a\u202e\x00\xffb":                   "a_b",
		strings.Repeat("é", 200) + ".tar.gz": strings.Repeat("é", 96) + ".tar.gz",
	} {
		if got := CleanFilename(name); got != want {
			t.Errorf("CleanFilename(%q) = %q, want %q", name, got, want)
		}
	}
	for text, want := range map[string]string{
		"http://h/a/My%20App+1.pkg?x=/y": "My App+1.pkg",
		"http://h/..%2F..%2Fx":           "x",
		"http://h/a/":                    "",
	} {
		if got := mustParse(t, text).Filename(); got != want {
			t.Errorf("Filename of %q = %q, want %q", text, got, want)
		}
	}
}

// awkwardTexts returns seeded strings made of what parsers trip over.
func awkwardTexts(yield func(string) bool) {
	pieces := []string{
		"a", "Z", "1", "é", "/", "\\", ".", " ", "\u00a0", "%", "%2F", "%25", "%c3", "?", "#", "@", ":", "+", "&", "=", "[", "]", "::1",
		"|", "'", "*", "\xff", "\n", "con", ".tar.gz", strings.Repeat(" ", 97), strings.Repeat("x", 97),
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		var b strings.Builder
		for range rng.IntN(10) {
			b.WriteString(pieces[rng.IntN(len(pieces))])
		}
		if !yield(b.String()) {
			return
		}
	}
}

func checkURL(t *testing.T, text string) {
	t.Helper()
	if shown := Mask(text); !utf8.ValidString(shown) || strings.ContainsAny(shown, "\n\x1b") {
		t.Fatalf("Mask(%q) = %q", text, shown)
	}
	u, err := ParseURL(text)
	if err != nil {
		return
	}
	if again := mustParse(t, u.Source()); again.Source() != u.Source() {
		t.Fatalf("%q is stored as %q, and then as %q", text, u.Source(), again.Source())
	}
	if sent, err := url.Parse(u.Source()); err != nil || sent.RequestURI() != u.target || sent.Host != u.Host() {
		t.Fatalf("%q is stored as %q, but sent as %v (%v)", text, u.Source(), sent, err)
	}
}

func checkFilename(t *testing.T, text string) {
	t.Helper()
	name := CleanFilename(text)
	if CleanFilename(name) != name || len(name) > maxFilenameLength || !utf8.ValidString(name) ||
		strings.ContainsAny(name, "/\\:\n") || name != "" && !filepath.IsLocal(name) {
		t.Fatalf("CleanFilename(%q) = %q, and then %q", text, name, CleanFilename(name))
	}
}

func TestAnyURLIsSentAsItIsStored(t *testing.T) {
	for text := range awkwardTexts {
		checkURL(t, "https://"+text)
		checkURL(t, "https://h/"+text)
	}
}

func TestAnyCleanFilenameStaysAsItIs(t *testing.T) {
	for text := range awkwardTexts {
		checkFilename(t, text)
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("https://me:pw@Bücher.example:443/a b%2F?token=x#y")
	f.Fuzz(checkURL)
}

func FuzzCleanFilename(f *testing.F) {
	f.Add("../CON .tar.gz. ")
	f.Fuzz(checkFilename)
}
