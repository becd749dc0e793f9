package pypi

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// version is a PEP 440 version. Each field orders as a plain number, absent parts included.
// go-pep440-version 0.0.1 will not do: it holds 3 to be outside ==3.0.*.
type version struct {
	epoch   int64
	release []int64
	phase   phase
	pre     int64
	post    int64 // noPost if absent
	dev     int64 // noDev if absent
	local   []string
}

const (
	noPost = -1
	noDev  = math.MaxInt64
)

type phase int

const (
	development phase = iota // 1.0.dev1, which precedes 1.0a1
	alpha
	beta
	candidate
	final
)

var phases = map[string]phase{
	"": final, "a": alpha, "alpha": alpha, "b": beta, "beta": beta,
	"rc": candidate, "c": candidate, "pre": candidate, "preview": candidate,
}

var versionSyntax = regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
	`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
	`(?:-(\d+)|[-_.]?(post|rev|r)[-_.]?(\d*))?` +
	`(?:[-_.]?(dev)[-_.]?(\d*))?` +
	`(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$`)

// parseVersion reads every spelling that PEP 440 allows, with numbers of up to 63 bits.
func parseVersion(text string) (version, bool) {
	m := versionSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return version{}, false
	}
	epoch, release, preWord, pre, postWord, post, devWord, dev, local := m[1], m[2], m[3], m[4], m[6], m[5]+m[7], m[8], m[9], m[10]
	ok := true
	number := func(digits string) int64 {
		n, err := strconv.ParseInt(cmp.Or(digits, "0"), 10, 64)
		ok = ok && err == nil
		return n
	}
	v := version{epoch: number(epoch), phase: phases[preWord], pre: number(pre), post: noPost, dev: noDev}
	for part := range strings.SplitSeq(release, ".") {
		v.release = append(v.release, number(part))
	}
	if postWord != "" || post != "" {
		v.post = number(post)
	}
	if devWord != "" {
		v.dev = number(dev)
		if v.phase == final && v.post == noPost {
			v.phase = development
		}
	}
	if local != "" {
		v.local = separators.Split(local, -1)
	}
	return v, ok
}

// Compare orders two versions as PEP 440 does, so 3.0 equals 3.0.0.
// Text that is not a version comes before every version.
func Compare(a, b string) int {
	v, vOK := parseVersion(a)
	w, wOK := parseVersion(b)
	switch {
	case vOK && wOK:
		return v.compare(w)
	case vOK:
		return 1
	case wOK:
		return -1
	}
	return strings.Compare(a, b)
}

func (v version) compare(w version) int {
	return cmp.Or(v.comparePublic(w), slices.CompareFunc(v.local, w.local, compareLocal))
}

// comparePublic disregards the part after a plus sign.
func (v version) comparePublic(w version) int {
	return cmp.Or(v.compareBase(w), cmp.Compare(v.phase, w.phase), cmp.Compare(v.pre, w.pre),
		cmp.Compare(v.post, w.post), cmp.Compare(v.dev, w.dev))
}

// compareBase regards only the epoch and the release.
func (v version) compareBase(w version) int {
	order := cmp.Compare(v.epoch, w.epoch)
	for i := 0; order == 0 && i < max(len(v.release), len(w.release)); i++ {
		order = cmp.Compare(v.part(i), w.part(i))
	}
	return order
}

// compareLocal puts words, in text order, before numbers, in number order.
func compareLocal(a, b string) int {
	aNumber, bNumber := strings.Trim(a, digits) == "", strings.Trim(b, digits) == ""
	switch {
	case aNumber && bNumber:
		return compareNumbers(a, b)
	case aNumber:
		return 1
	case bNumber:
		return -1
	}
	return strings.Compare(a, b)
}

const digits = "0123456789"

// compareNumbers orders two runs of digits of any length.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func (v version) part(i int) int64 {
	if i < len(v.release) {
		return v.release[i]
	}
	return 0
}

// within reports whether v's release begins with the first n parts of w's.
func (v version) within(w version, n int) bool {
	for i := range n {
		if v.part(i) != w.part(i) {
			return false
		}
	}
	return v.epoch == w.epoch
}

func (v version) isPrerelease() bool { return v.phase != final || v.dev != noDev }

// isBase reports whether v has nothing after its release.
func (v version) isBase() bool { return !v.isPrerelease() && v.post == noPost && v.local == nil }
