package testenv

import (
	"encoding/binary"
	"math/rand/v2"
)

// Bytes returns n random bytes, the same ones for the same seed.
func Bytes(seed uint64, n int) []byte {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	data := make([]byte, n)
	_, _ = rand.NewChaCha8(key).Read(data) // It never fails.
	return data
}
