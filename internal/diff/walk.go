package diff

import (
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// place is a position in an object. An item of a list has the key and parent of its list.
type place struct {
	path        string
	top         string // the top-level field that it lies in
	parent, key string
	applied     *fieldSet // what an applier or a hand set here in the live object
	claimed     *fieldSet // what anyone but a controller did
	schema      schema
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func (p place) field(key string) place {
	next := place{top: p.top, parent: p.key, key: key, applied: p.applied.child(key), claimed: p.claimed.child(key), schema: p.schema.field(key)}
	switch {
	case !plainKey.MatchString(key):
		next.path = p.path + "[" + strconv.Quote(key) + "]"
	case p.path == "":
		next.path = key
	default:
		next.path = p.path + "." + key
	}
	if p.path == "" {
		next.top = key
	}
	return next
}

func (p place) item(label string) place {
	p.path += "[" + label + "]"
	p.applied, p.claimed, p.schema = p.applied.child(label), p.claimed.child(label), p.schema.item()
	return p
}

// walker collects the fields at which two normalized bodies of one object differ.
type walker struct {
	id                       ID
	onlyFromLive, onlyToLive bool
	fields                   []Field
}

// report is the only way into fields, and so the one place that must hide a Secret's values.
// It goes by the kind alone, so that a mistaken apiVersion reveals nothing.
func (w *walker) report(at place, from, to any) {
	if w.id.Kind == "Secret" && !publicInSecret[at.top] {
		from, to = hide(from), hide(to)
	}
	w.fields = append(w.fields, Field{Path: at.path, From: from, To: to})
}

func (w *walker) compare(at place, from, to any) {
	fromMap, toMap := asMap(from), asMap(to)
	fromList, toList := asList(from), asList(to)
	switch {
	case fromMap != nil && toMap != nil, len(fromMap) > 0 && to == nil, from == nil && len(toMap) > 0:
		w.compareMaps(at, fromMap, toMap)
	case (fromList != nil || from == nil) && (toList != nil || to == nil):
		w.compareLists(at, fromList, toList)
	case !w.equal(at, from, to):
		w.reportUnlessUnmanaged(at, from, to)
	}
}

func (w *walker) compareMaps(at place, from, to map[string]any) {
	for _, key := range keysOfBoth(from, to) {
		a, b, next := from[key], to[key], at.field(key)
		if a == nil && isDefault(w.id, next, b, from) || b == nil && isDefault(w.id, next, a, to) {
			continue
		}
		w.compare(next, a, b)
	}
}

// reportUnlessUnmanaged passes over what only the live object has and no applier set, unless it is a key of data.
func (w *walker) reportUnlessUnmanaged(at place, from, to any) {
	isData := w.id.Group == "" && (at.top == "data" || at.top == "binaryData")
	if !w.onlyLive(from, to) || at.applied != nil || isData {
		w.report(at, from, to)
	}
}

func (w *walker) onlyLive(from, to any) bool {
	return w.onlyFromLive && to == nil || w.onlyToLive && from == nil
}

func (w *walker) equal(at place, from, to any) bool {
	if a, ok := from.(string); ok && to == any(a) {
		return true
	}
	if from == nil || to == nil {
		return false
	}
	if at.holdsQuantity() {
		a, aOK := quantity(from)
		b, bOK := quantity(to)
		if aOK && bOK {
			return a.Cmp(b) == 0
		}
	}
	return canonical(from) == canonical(to)
}

var (
	quantityMaps   = words("limits requests hard capacity overhead podFixed default defaultRequest max min maxLimitRequestRatio")
	quantityFields = words("sizeLimit divisor averageValue")
	// shortQuantity bounds the digits and the exponent, which set the cost of comparing.
	shortQuantity = regexp.MustCompile(`^[-+]?[0-9.]{1,40}([A-Za-z]{0,2}|[eE][-+]?[0-9]{1,2})$`)
)

func (p place) holdsQuantity() bool {
	return p.top == "spec" && (quantityMaps[p.parent] || quantityFields[p.key] || p.parent == "target" && p.key == "value") ||
		p.parent == "podFixed"
}

func quantity(value any) (resource.Quantity, bool) {
	text := strings.Trim(canonical(value), `"`)
	if !shortQuantity.MatchString(text) {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(text)
	return q, err == nil
}
