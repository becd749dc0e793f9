// Package digest holds the name of a blob: the SHA-256 of its bytes.
// It knows nothing of where blobs are kept or how they travel.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Digest is a SHA-256. The zero value stands for "no hash given"; Parse never returns it.
type Digest [sha256.Size]byte

const (
	prefix = "sha256:"
	digits = 2 * sha256.Size
)

// Of returns the digest of data.
func Of(data []byte) Digest { return sha256.Sum256(data) }

// Parse reads 64 hexadecimal digits in either case, with or without a "sha256:" prefix.
// Space around them is ignored.
func Parse(text string) (Digest, error) {
	s := strings.TrimSpace(text)
	if len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix) {
		s = s[len(prefix):]
	}
	for _, r := range s {
		if lower := r | 0x20; (r < '0' || r > '9') && (lower < 'a' || lower > 'f') {
			return Digest{}, fmt.Errorf("not a sha256: %q is not a hexadecimal digit", r)
		}
	}
	if len(s) != digits {
		return Digest{}, fmt.Errorf("not a sha256: it has %d hexadecimal digits, want %d", len(s), digits)
	}
	var d Digest
	if _, err := hex.Decode(d[:], []byte(s)); err != nil {
		return Digest{}, fmt.Errorf("not a sha256: %w", err)
	}
	if d.IsZero() {
		// Taking a placeholder for "no hash" would turn verification off without a word.
		return Digest{}, fmt.Errorf("not a sha256: all %d digits are zero; leave the hash out to fetch without one", digits)
	}
	return d, nil
}

// IsZero reports whether d is the zero value.
func (d Digest) IsZero() bool { return d == Digest{} }

// String returns d as lower-case hexadecimal.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText returns d as lower-case hexadecimal.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText reads what Parse reads.
func (d *Digest) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*d = parsed
	return nil
}
