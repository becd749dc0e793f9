package store

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/larder-cache/larder/api/digest"
)

func TestKeysAreFreshAndNameTheirDigest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := digest.Of(rapid.SliceOf(rapid.Byte()).Draw(t, "blob"))
		key := NewKey(want)
		if got, ok := key.Digest(); !ok || got != want || key == NewKey(want) {
			t.Fatalf("key %s of %s gives %s, %t, or came twice", key, want, got, ok)
		}
	})
}

func TestOtherKeysHaveNoDigest(t *testing.T) {
	good := NewKey(digest.Of(nil)) // sha256/e3/e3b0…
	for _, key := range []Key{
		"", IDKey, good[:len(good)-1], good[:len(good)-17], good + partialSuffix, good + "\n", "x/" + good,
		Key(strings.Replace(string(good), "/e3/", "/e4/", 1)),
		Key(strings.ReplaceAll(string(good), "e3", "E3")),
	} {
		if d, ok := key.Digest(); ok {
			t.Errorf("%q has digest %s", key, d)
		}
	}
}
