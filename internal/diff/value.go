package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// asMap returns nil for anything but a JSON object.
func asMap(value any) map[string]any {
	m, _ := value.(map[string]any)
	return m
}

// asList returns nil for anything but a JSON array.
func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

func valueAt(value any, keys ...string) any {
	for _, key := range keys {
		value = asMap(value)[key]
	}
	return value
}

func stringAt(value any, keys ...string) string {
	s, _ := valueAt(value, keys...).(string)
	return s
}

// canonical returns text that is the same for equal values, such as 1 and 1.0.
func canonical(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

// keysOfBoth returns, sorted, the keys that either map has.
func keysOfBoth(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
