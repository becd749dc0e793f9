package chartindex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/larder-cache/larder/api/digest"
)

// maxExpansion is how many bytes aliases may add to one entry.
const maxExpansion = 1 << 20

// details are the fields that helm knows and Version does not export.
type details struct {
	APIVersion   string            `json:"apiVersion"`
	AppVersion   string            `json:"appVersion,omitempty"`
	Description  string            `json:"description,omitempty"`
	Type         string            `json:"type,omitempty"`
	Home         string            `json:"home,omitempty"`
	Icon         string            `json:"icon,omitempty"`
	Condition    string            `json:"condition,omitempty"`
	Tags         string            `json:"tags,omitempty"`
	Created      string            `json:"created,omitempty"`
	Deprecated   bool              `json:"deprecated,omitempty"`
	Removed      bool              `json:"removed,omitempty"`
	Sources      []string          `json:"sources,omitempty"`
	Keywords     []string          `json:"keywords,omitempty"`
	Maintainers  []maintainer      `json:"maintainers,omitempty"`
	Dependencies []dependency      `json:"dependencies,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
}

type maintainer struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

type dependency struct {
	Name         string            `json:"name"`
	Version      string            `json:"version,omitempty"`
	Repository   string            `json:"repository"`
	Condition    string            `json:"condition,omitempty"`
	Tags         []string          `json:"tags,omitempty"`
	Enabled      bool              `json:"enabled,omitempty"`
	ImportValues []json.RawMessage `json:"import-values,omitempty"`
	Alias        string            `json:"alias,omitempty"`
}

// newVersion converts an entry, which fits, mending or dropping whatever helm would refuse.
// As in helm, the name that it is listed under counts for more than its own.
func newVersion(chart string, entry *yaml.Node) (Version, error) {
	if !is(entry, yaml.MappingNode) {
		return Version{}, errors.New("it is not a mapping")
	}
	f := fields(entry)
	v := Version{
		Chart:       cmp.Or(chart, text(f["name"])),
		Version:     strings.TrimSpace(text(f["version"])),
		KubeVersion: text(f["kubeversion"]),
	}
	if !validName(v.Chart) {
		return Version{}, fmt.Errorf("%.60q is not a chart name", v.Chart)
	}
	if _, err := semver.NewVersion(v.Version); err != nil {
		return Version{}, fmt.Errorf("version %.60q is not a semantic version", v.Version)
	}
	if urls := texts(f["urls"]); len(urls) > 0 {
		v.URL = urls[0]
	}
	if sum, err := digest.Parse(text(f["digest"])); err == nil {
		v.Digest = sum
	}
	encoded, err := json.Marshal(newDetails(f))
	v.details = string(encoded)
	return v, err
}

func validName(name string) bool {
	return strings.Trim(name, ". ") != "" && !strings.ContainsAny(name, "/\\\n\t")
}

func newDetails(f map[string]*yaml.Node) details {
	d := details{
		APIVersion:   cmp.Or(text(f["apiversion"]), "v1"),
		AppVersion:   text(f["appversion"]),
		Description:  text(f["description"]),
		Home:         text(f["home"]),
		Icon:         text(f["icon"]),
		Condition:    text(f["condition"]),
		Tags:         strings.Join(texts(f["tags"]), ","),
		Created:      timestamp(text(f["created"])),
		Deprecated:   truth(f["deprecated"]),
		Removed:      truth(f["removed"]),
		Sources:      texts(f["sources"]),
		Keywords:     texts(f["keywords"]),
		Maintainers:  maintainers(f["maintainers"]),
		Dependencies: dependencies(f["dependencies"]),
		Annotations:  textMap(f["annotations"]),
	}
	if kind := strings.ToLower(text(f["type"])); kind == "application" || kind == "library" {
		d.Type = kind
	}
	return d
}

// timestamp returns a time as RFC 3339 in UTC, or nothing if it is not one.
func timestamp(s string) string {
	s = strings.Replace(s, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.Parse(layout, s); err == nil {
			if encoded, err := t.UTC().MarshalText(); err == nil {
				return string(encoded)
			}
		}
	}
	return ""
}

func textMap(n *yaml.Node) map[string]string {
	values := map[string]string{}
	for key, value := range mapping(n) {
		if is(value, yaml.ScalarNode) {
			values[key] = text(value)
		}
	}
	return values
}

func maintainers(n *yaml.Node) []maintainer {
	var all []maintainer
	for _, item := range items(n) {
		f := fields(item)
		m := maintainer{Name: cmp.Or(text(f["name"]), text(item)), Email: text(f["email"]), URL: text(f["url"])}
		if m != (maintainer{}) {
			all = append(all, m)
		}
	}
	return all
}

var validAlias = regexp.MustCompile(`^[a-zA-Z0-9_-]*$`)

// dependencies leaves out those for which helm would drop the entry: empty, repeated or badly aliased.
func dependencies(n *yaml.Node) []dependency {
	var all []dependency
	seen := map[string]bool{"": true}
	for _, item := range items(n) {
		f := fields(item)
		d := dependency{
			Name:         text(f["name"]),
			Version:      text(f["version"]),
			Repository:   text(f["repository"]),
			Condition:    text(f["condition"]),
			Tags:         texts(f["tags"]),
			Enabled:      truth(f["enabled"]),
			ImportValues: importValues(f["import-values"]),
			Alias:        text(f["alias"]),
		}
		if key := cmp.Or(d.Alias, d.Name); !seen[key] && validAlias.MatchString(d.Alias) {
			seen[key] = true
			all = append(all, d)
		}
	}
	return all
}

// importValues keeps both forms: a name, and a mapping of child and parent.
func importValues(n *yaml.Node) []json.RawMessage {
	var all []json.RawMessage
	for _, item := range items(n) {
		encoded, err := json.Marshal(text(item))
		if is(item, yaml.MappingNode) {
			encoded, err = json.Marshal(textMap(item))
		}
		if err == nil {
			all = append(all, encoded)
		}
	}
	return all
}
