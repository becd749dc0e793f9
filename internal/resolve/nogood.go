package resolve

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

// A bitset holds indexes into the versions of one package.
type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

func only(size, i int) bitset {
	b := newBitset(size)
	b.add(i)
	return b
}

func matching(versions []string, match func(string) bool) bitset {
	b := newBitset(len(versions))
	for i, v := range versions {
		if match(v) {
			b.add(i)
		}
	}
	return b
}

func (b bitset) add(i int)      { b[i/64] |= 1 << (i % 64) }
func (b bitset) has(i int) bool { return b[i/64]&(1<<(i%64)) != 0 }

// first returns the lowest index, which is the newest version, or none.
func (b bitset) first() int {
	for i, word := range b {
		if word != 0 {
			return i*64 + bits.TrailingZeros64(word)
		}
	}
	return none
}

// remove takes other out of b, and reports whether that changed it.
func (b bitset) remove(other bitset) (changed bool) {
	for i := range b {
		changed = changed || b[i]&other[i] != 0
		b[i] &^= other[i]
	}
	return changed
}

func (b bitset) intersection(other bitset) bitset {
	both := slices.Clone(b)
	for i := range both {
		both[i] &= other[i]
	}
	return both
}

// none stands for no version, or no level.
const none = -1

// A term says that the package at a level has one of some versions.
type term struct {
	level    int
	versions bitset
}

// A nogood is a list of terms, by rising level, that no solution makes all
// true. One without terms proves that there is no solution. Terms hold many
// versions so that one dead end rules out all that would fail the same way.
type nogood struct {
	terms []term
	cause *cause
}

// level returns the level of the last term, or none.
func (n *nogood) level() int {
	if len(n.terms) == 0 {
		return none
	}
	return n.terms[len(n.terms)-1].level
}

// excluded returns the versions that n rules out once its premises are true.
func (n *nogood) excluded() bitset { return n.terms[len(n.terms)-1].versions }

func (n *nogood) premises() []term { return n.terms[:len(n.terms)-1] }

// depth returns the level of the last premise, or none.
func (n *nogood) depth() int {
	if len(n.terms) < 2 {
		return none
	}
	return n.terms[len(n.terms)-2].level
}

// deadEnd derives a nogood from those that together exclude every candidate of
// v: their premises cannot all be true. It prefers nogoods that rest on early
// choices, so that the search jumps back as far as it can.
func deadEnd(v *variable, active []*nogood) *nogood {
	slices.SortStableFunc(active, func(a, b *nogood) int { return cmp.Compare(a.depth(), b.depth()) })
	open := slices.Clone(v.candidates)
	premises := map[int]bitset{}
	var why *cause
	for _, n := range active {
		if !open.remove(n.excluded()) {
			continue
		}
		why = why.with(n.cause)
		for _, t := range n.premises() {
			if earlier, ok := premises[t.level]; ok {
				t.versions = t.versions.intersection(earlier)
			}
			premises[t.level] = t.versions
		}
	}
	derived := &nogood{cause: why}
	for _, level := range slices.Sorted(maps.Keys(premises)) {
		derived.terms = append(derived.terms, term{level, premises[level]})
	}
	return derived
}
