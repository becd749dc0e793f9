package gitops

import (
	"cmp"
	"strings"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// Release says how a manifest's chart is to be rendered.
type Release struct {
	Namespace       string
	Sources         []ValuesSource // in the order of applying, inline values last
	ListConcatenate bool
}

// A ValuesSource is one of: a key of a ConfigMap, a file, a URL, or inline text.
type ValuesSource struct {
	At       yamlfile.Position
	Optional bool

	Namespace, ConfigMap, Key string
	File                      string // as written, relative to the manifest
	URL                       string
	SHA256                    digest.Digest
	Inline                    []byte
}

// Path returns where a source's file is.
func (s ValuesSource) Path() string { return beside(s.At.File, s.File) }

var releaseKeys = []string{"namespace", "valuesFileSources", "valuesFileApplyStrategy", "values"}

func readRelease(fields yamlfile.Mapping) Release {
	r := Release{Namespace: cmp.Or(filled(fields.Get("namespace"), "namespace is empty"), "default")}
	strategy := fields.Get("valuesFileApplyStrategy")
	switch text := filled(strategy, "valuesFileApplyStrategy is empty"); {
	case strings.EqualFold(text, "listConcatenate"):
		r.ListConcatenate = true
	case text != "" && !strings.EqualFold(text, "override"):
		strategy.Faultf("valuesFileApplyStrategy must be override or listConcatenate")
	}
	for _, item := range fields.Get("valuesFileSources").Items() {
		r.Sources = append(r.Sources, readValuesSource(item, r.Namespace))
	}
	if values := fields.Get("values"); !values.IsNull() {
		if _, ok := values.Mapping(); ok {
			r.Sources = append(r.Sources, ValuesSource{At: values.Position(), Inline: values.Excerpt()})
		}
	}
	return r
}

func readValuesSource(item yamlfile.Node, namespace string) ValuesSource {
	fields, ok := item.Mapping()
	text := func(key string) string { return filled(fields.Get(key), key+" is empty") }
	s := ValuesSource{At: item.Position(), Optional: fields.Get("optional").Bool()}
	switch {
	case !ok:
	case fields.Get("file").Exists():
		fields.Only("file", "optional")
		s.File = text("file")
	case fields.Get("url").Exists():
		fields.Only("url", "sha256", "optional")
		s.URL, s.SHA256 = text("url"), readHash(fields.Get("sha256"))
	case fields.Get("name").Exists():
		fields.Only("name", "valuesFile", "namespace", "optional")
		s.ConfigMap, s.Key, s.Namespace = text("name"), cmp.Or(text("valuesFile"), "values.yaml"), cmp.Or(text("namespace"), namespace)
	case fields.Only("name", "valuesFile", "namespace", "file", "url", "sha256", "optional"):
		item.Faultf("a source of values needs the name of a ConfigMap, a file or a url")
	}
	return s
}
