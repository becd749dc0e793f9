package render

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// checkSchemas checks final, which lies at prefix in the top chart's values, against the schemas of c and its subcharts.
func (v Values) checkSchemas(c *chart.Chart, final map[string]any, prefix []string, w *warnings) error {
	var errs []error
	if c.Schema != nil {
		schema, err := compileSchema(c, w)
		if err != nil {
			return fmt.Errorf("values.schema.json of %s: %w", c.Name(), err)
		}
		err = schema.Validate(final)
		if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
			lines := slices.Compact(slices.Sorted(slices.Values(v.violations(failure, prefix))))
			err = fmt.Errorf("the values do not meet the schema of %s:\n  %s", c.Name(), strings.Join(lines, "\n  "))
		}
		errs = append(errs, err)
	}
	for _, sub := range c.Dependencies() {
		if table, ok := final[sub.Name()].(map[string]any); ok { // Helm has refused any other type.
			errs = append(errs, v.checkSchemas(sub, table, append(slices.Clip(prefix), sub.Name()), w))
		}
	}
	return errors.Join(errs...)
}

// compileSchema loads nothing but the chart's schema. What a reference to another document would check is let pass, with a warning.
func compileSchema(c *chart.Chart, w *warnings) (*jsonschema.Schema, error) {
	const location = "file:///values.schema.json" // Helm's name for it, which a $ref may use.
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema))
	if err != nil {
		return nil, err
	}
	for {
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{})
		if err := compiler.AddResource(location, doc); err != nil {
			return nil, err
		}
		schema, err := compiler.Compile(location)
		outside, ok := errors.AsType[*jsonschema.LoadURLError](err)
		if !ok || !dropReferences(doc, outside.URL) {
			return schema, err
		}
		w.add(fmt.Sprintf("the schema of %s refers to %s, which is not read; that part is not checked", c.Name(), outside.URL))
	}
}

// dropReferences removes each reference to url from doc, and reports whether there was one.
func dropReferences(doc any, url string) (dropped bool) {
	switch doc := doc.(type) {
	case map[string]any:
		for key, child := range doc {
			if ref, ok := child.(string); ok && (key == "$ref" || key == "$schema") {
				target, _, _ := strings.Cut(ref, "#")
				if target == url || target != "" && strings.HasSuffix(url, path.Clean("/"+target)) {
					delete(doc, key)
					dropped = true
				}
			}
			dropped = dropReferences(child, url) || dropped
		}
	case []any:
		for _, child := range doc {
			dropped = dropReferences(child, url) || dropped
		}
	}
	return dropped
}

// violations returns a line for each innermost cause of failure.
func (v Values) violations(failure *jsonschema.ValidationError, prefix []string) (lines []string) {
	for _, cause := range failure.Causes {
		lines = append(lines, v.violations(cause, prefix)...)
	}
	if len(lines) > 0 {
		return lines
	}
	key := slices.Concat(prefix, failure.InstanceLocation)
	if extra, ok := failure.ErrorKind.(*kind.AdditionalProperties); ok {
		for _, name := range extra.Properties {
			lines = append(lines, v.violation(append(key, name), "the schema has no such key"))
		}
		return lines
	}
	return []string{v.violation(key, failure.ErrorKind.LocalizedString(message.NewPrinter(language.English)))}
}

func (v Values) violation(key []string, cause string) string {
	if len(key) == 0 {
		return printable(cause)
	}
	line := printable(strings.Join(key, ".")) + ": " + printable(cause)
	places := v.root.find(key)
	if i := slices.Index(key, "global"); i > 0 { // A subchart's globals are overridden by the top chart's.
		places = append(slices.Clip(places), v.root.find(key[i:])...)
	}
	if len(places) == 0 {
		return line
	}
	return printable(places[len(places)-1].String()) + ": " + line
}

// find returns the places that set the value at key, a path of names and list indexes.
func (s setting) find(key []string) []yamlfile.Position {
	for _, step := range key {
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(s.items) {
			s = s.items[i]
		} else {
			s = s.keys[step]
		}
	}
	return s.places
}
