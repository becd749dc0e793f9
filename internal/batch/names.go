package batch

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/fetch"
)

// maxNameLength, in bytes, is what file systems allow one path segment.
const maxNameLength = 255

// CheckSetName says what is wrong with the name of a set, if anything.
func CheckSetName(name string) error {
	switch {
	case len(name) > maxNameLength:
		return fmt.Errorf("the name has %d bytes, more than the %d allowed", len(name), maxNameLength)
	case !utf8.ValidString(name):
		return errors.New("the name is not valid UTF-8")
	case strings.TrimSpace(name) == "":
		return errors.New("the name is blank")
	case name == "." || name == "..":
		return fmt.Errorf("%q cannot be a name, since it means something else in a path", name)
	}
	// unicode.IsPrint would refuse the joiners inside emoji, and every emoji newer than this program.
	for _, r := range name {
		if (r < ' ' || r > '~') && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return fmt.Errorf("the name has the control character %U", r)
		}
	}
	return nil
}

// checkName says what is wrong with the name of an artifact, if anything.
func checkName(name string) error {
	if strings.ContainsAny(name, `/\`) {
		return errors.New(`the name must be one path segment, with no / or \`)
	}
	return CheckSetName(name)
}

// sameness is equal for artifacts that count once in a set.
type sameness struct {
	address string
	digest  digest.Digest
}

func (it item) sameness() sameness { return sameness{it.address(), it.Digest} }

// address says where an item comes from, in a form that no other place shares.
func (it item) address() string {
	if it.ref.ID != "" {
		return strings.Join([]string{it.ref.ID, it.ref.Chart, it.ref.Version}, " ")
	}
	return it.URL().Source()
}

// checkUnique refuses one name given to two different artifacts.
func checkUnique(items []item, bad *faults) {
	owners := make(map[string]sameness, len(items))
	for i, it := range items {
		if owner, taken := owners[it.name]; !taken {
			owners[it.name] = it.sameness()
		} else if it.name != "" && owner != it.sameness() {
			bad.addAt(i, "/name", fmt.Errorf("an earlier, different artifact is also named %q, and names are unique within a set", it.name))
		}
	}
}

// deriveNames names the items that have no name. The names do not depend on the order of the items.
func deriveNames(items []item) {
	if !slices.ContainsFunc(items, func(it item) bool { return it.name == "" }) {
		return
	}
	names := make(map[sameness]string, len(items))
	taken := make(map[string]bool, len(items))
	for _, it := range items {
		if it.name != "" {
			taken[it.name] = true
			if twin, ok := names[it.sameness()]; !ok || it.name < twin {
				names[it.sameness()] = it.name
			}
		}
	}
	// Each round settles those whose candidate is theirs alone. The last round's cannot clash.
	for round := range 3 {
		wanted := map[string][]sameness{}
		asked := map[sameness]bool{}
		for _, it := range items {
			if same := it.sameness(); names[same] == "" && !asked[same] {
				asked[same] = true
				name := it.candidate(round)
				for round == 2 && taken[name] {
					name = withSuffix(it.candidate(0), digest.Of([]byte(name)).String()[:32])
				}
				wanted[name] = append(wanted[name], same)
			}
		}
		for name, by := range wanted {
			if len(by) == 1 && !taken[name] {
				names[by[0]], taken[name] = name, true
			}
		}
	}
	for i := range items {
		items[i].name = cmp.Or(items[i].name, names[items[i].sameness()])
	}
}

// candidate proposes a name, the more particular the later the round. The hash comes in last,
// so that a name stays when only its pin changes.
func (it item) candidate(round int) string {
	u := it.URL()
	base := cmp.Or(u.Filename(), fetch.CleanFilename(u.Host()))
	if it.ref.ID != "" {
		// A chart's name has no version in it, so that an upgrade is a change rather than a removal and an addition.
		_, place, _ := strings.Cut(strings.Split(it.ref.URL, "?")[0], "://")
		base = cmp.Or(it.ref.Chart, fetch.CleanFilename(strings.ReplaceAll(place, "/", "-")))
	}
	if checkName(base) != nil {
		base = it.Digest.String()
	}
	switch round {
	case 0:
		return base
	case 1:
		return withSuffix(base, digest.Of([]byte(it.address())).String()[:8])
	default:
		return withSuffix(base, digest.Of([]byte(it.address() + it.Digest.String())).String()[:32])
	}
}

// withSuffix puts a suffix before the extension of a name.
func withSuffix(name, suffix string) string {
	ext := path.Ext(name)
	if strings.HasSuffix(name, ".tar"+ext) {
		ext = ".tar" + ext
	}
	return strings.TrimSuffix(name, ext) + "-" + suffix + ext
}

// filename chooses the name under which an artifact is served: the one that its origin gave it, or else the
// first guess with an extension, since installers are recognised by theirs.
func (it item) filename(o cache.Outcome) string {
	if len(it.inputs) > 0 {
		return fetch.CleanFilename(it.name + ".yaml")
	}
	if o.Filename != "" {
		return o.Filename
	}
	guesses := []string{it.URL().Filename(), o.Blob.Filename, fetch.CleanFilename(it.name), o.Blob.Digest.String()}
	if i := slices.IndexFunc(guesses, func(name string) bool { return path.Ext(name) != "" }); i >= 0 {
		return guesses[i]
	}
	return cmp.Or(guesses...)
}
