package digest_test

import (
	"strings"
	"testing"

	"github.com/larder-cache/larder/api/digest"
)

// ofABC is the first example of FIPS 180.
const ofABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func TestEverySpellingIsOneDigest(t *testing.T) {
	for _, text := range []string{ofABC, strings.ToUpper(ofABC), "sha256:" + ofABC, " SHA256:" + ofABC + "\r\n"} {
		if d, err := digest.Parse(text); err != nil || d != digest.Of([]byte("abc")) || d.String() != ofABC {
			t.Errorf("Parse(%q) = %v, %v", text, d, err)
		}
	}
}

func TestErrorNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "0 hexadecimal digits",
		ofABC[:40]:              "40 hexadecimal digits",
		ofABC + "  editor.pkg":  "' ' is not",
		"sha512:" + ofABC:       "'s' is not",
		strings.Repeat("0", 64): "zero",
	} {
		if _, err := digest.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(ofABC)
	f.Add("SHA256:" + ofABC[1:] + "é")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := digest.Parse(text)
		if err == nil && (d.IsZero() || !strings.HasSuffix(strings.ToLower(strings.TrimSpace(text)), d.String())) {
			t.Errorf("Parse(%q) = %v", text, d)
		}
		sum := digest.Of([]byte(text))
		if back, err := digest.Parse(strings.ToUpper(sum.String())); err != nil || back != sum {
			t.Errorf("%v came back as %v, %v", sum, back, err)
		}
	})
}
