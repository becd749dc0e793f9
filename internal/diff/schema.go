package diff

import "maps"

// schema is the OpenAPI schema of one place in a custom resource. Nil says nothing.
type schema map[string]any

// schemas has the schema of each custom kind at each version.
type schemas map[kindAtVersion]schema

type kindAtVersion struct{ apiVersion, kind string }

// liveSchemas returns the schemas of the definitions that were read from a cluster.
func liveSchemas(objects []Object) schemas {
	found := schemas{}
	for _, o := range objects {
		if kind, ok := o.defines(); ok && o.Live {
			for _, version := range asList(valueAt(o.Body, "spec", "versions")) {
				found[kindAtVersion{kind.Group + "/" + stringAt(version, "name"), kind.Kind}] = asMap(valueAt(version, "schema", "openAPIV3Schema"))
			}
		}
	}
	return found
}

func (s schemas) of(o *Object) schema {
	return s[kindAtVersion{stringAt(o.Body, "apiVersion"), o.Kind}]
}

func (s schema) field(key string) schema {
	if property := asMap(asMap(s["properties"])[key]); property != nil {
		return property
	}
	return asMap(s["additionalProperties"])
}

func (s schema) item() schema { return asMap(s["items"]) }

// isDefault reports whether value, which is normalized, is what the server puts at a place that is left out.
func (s schema) isDefault(id ID, key string, value any) bool {
	return s["default"] != nil && canonical(prune(id, key, s.filled(s["default"]))) == canonical(value)
}

// filled returns a copy of value with the defaults beneath it.
func (s schema) filled(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := maps.Clone(value)
		for key, property := range asMap(s["properties"]) {
			if fields[key] == nil {
				fields[key] = asMap(property)["default"]
			}
		}
		for key, child := range fields {
			fields[key] = s.field(key).filled(child)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.item().filled(item)
		}
		return items
	}
	return value
}
