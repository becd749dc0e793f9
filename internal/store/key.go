package store

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/larder-cache/larder/api/digest"
)

// Key names an object. A blob's key is "sha256/ab/<hex>.<random>" and is used
// once, so a delete that arrives late cannot hit a blob stored again since.
type Key string

// IDKey names the small object that pairs a store with its catalog. It is the
// one key that may be Put again.
const IDKey Key = "larder-id"

const blobFolder = "sha256"

var keyShape = regexp.MustCompile(`^` + blobFolder + `/([0-9a-f]{2})/([0-9a-f]{64})\.[0-9a-f]{16}$`)

// NewKey returns a key for d that has not been used before.
func NewKey(d digest.Digest) Key {
	var random [8]byte
	rand.Read(random[:])
	name := d.String()
	return Key(blobFolder + "/" + name[:2] + "/" + name + "." + hex.EncodeToString(random[:]))
}

// Digest returns the digest that k was made for. It reports false when k is
// not of NewKey's shape.
func (k Key) Digest() (digest.Digest, bool) {
	match := keyShape.FindStringSubmatch(string(k))
	if match == nil || !strings.HasPrefix(match[2], match[1]) {
		return digest.Digest{}, false
	}
	d, err := digest.Parse(match[2])
	return d, err == nil
}

// check refuses a key that could name something outside the store. It admits
// more than NewKey makes, so that a stray object from List can be deleted.
func (k Key) check() error {
	if k == IDKey || strings.HasPrefix(string(k), blobFolder+"/") && fs.ValidPath(string(k)) {
		return nil
	}
	return fmt.Errorf("invalid object key %q", k)
}
