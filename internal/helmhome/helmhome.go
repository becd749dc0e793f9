// Package helmhome makes a temporary list of repositories, and a cache of their indexes, that send an unmodified helm to
// another server for its charts. The list keeps the origins' URLs, so lock files do too; only the indexes point elsewhere.
// It knows helm's files, and nothing of helmfile or of who serves the charts.
package helmhome

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Home stands in for the parts of the user's helm home that a run would change. Plugins stay where they are.
type Home struct {
	dir     string
	user    map[string]string // what "helm env" prints
	entries []entry
}

type entry struct {
	Name string               `yaml:"name"`
	URL  string               `yaml:"url"`
	Rest map[string]yaml.Node `yaml:",inline"`
}

type repositoryList struct {
	Repositories []entry `yaml:"repositories"`
}

// New returns an empty Home for the given helm program. Only its owner can read it.
func New(ctx context.Context, helm string) (*Home, error) {
	output, err := exec.CommandContext(ctx, helm, "env").Output()
	if err != nil {
		return nil, fmt.Errorf("run %s env: %w", helm, err)
	}
	h := &Home{user: map[string]string{}}
	for line := range strings.Lines(string(output)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		h.user[name] = strings.Trim(value, `"`)
	}
	if h.dir, err = os.MkdirTemp("", "larder-helm-"); err != nil {
		return nil, err
	}
	return h, nil
}

// Remove deletes the Home.
func (h *Home) Remove() error { return os.RemoveAll(h.dir) }

// Env returns the variables that make helm use the Home.
func (h *Home) Env() []string {
	return []string{
		"HELM_REPOSITORY_CONFIG=" + h.listFile(),
		"HELM_REPOSITORY_CACHE=" + h.dir,
		"HELM_REGISTRY_CONFIG=" + h.loginsFile(),
		"HELM_CONTENT_CACHE=" + filepath.Join(h.dir, "content"),
	}
}

func (h *Home) listFile() string   { return filepath.Join(h.dir, "repositories.yaml") }
func (h *Home) loginsFile() string { return filepath.Join(h.dir, "config.json") }

func indexFile(cache, alias string) string { return filepath.Join(cache, alias+"-index.yaml") }

// Add lists a repository, with an index that [Rebase] has made. An alias must be fit for a file's name.
func (h *Home) Add(alias, url string, index []byte) error {
	h.entries = append(h.entries, entry{Name: alias, URL: url})
	return os.WriteFile(indexFile(h.dir, alias), index, 0o600)
}

// Finish writes the list. It copies the user's registry logins, and those of their repositories whose names are not taken.
func (h *Home) Finish(taken func(alias string) bool) error {
	var own repositoryList
	data, err := os.ReadFile(h.user["HELM_REPOSITORY_CONFIG"])
	if err == nil {
		err = yaml.Unmarshal(data, &own)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read helm's list of repositories: %w", err)
	}
	for _, e := range own.Repositories {
		if taken(e.Name) || filepath.Base(e.Name) != e.Name {
			continue
		}
		// Helm looks through the index of every listed repository for a chart's URL, and fails on a missing one.
		if err := copyFile(indexFile(h.user["HELM_REPOSITORY_CACHE"], e.Name), indexFile(h.dir, e.Name)); err == nil {
			h.entries = append(h.entries, e)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := copyFile(h.user["HELM_REGISTRY_CONFIG"], h.loginsFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err = yaml.Marshal(repositoryList{h.entries}); err != nil {
		return err
	}
	return os.WriteFile(h.listFile(), data, 0o600)
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// Rebase returns a JSON index with base put before each of its chart URLs, which must be relative.
func Rebase(index []byte, base string) ([]byte, error) {
	var doc struct {
		APIVersion string                                  `json:"apiVersion"`
		Entries    map[string][]map[string]json.RawMessage `json:"entries"`
	}
	if err := json.Unmarshal(index, &doc); err != nil {
		return nil, err
	}
	for _, versions := range doc.Entries {
		for _, version := range versions {
			var urls []string
			if json.Unmarshal(version["urls"], &urls) != nil || len(urls) == 0 {
				continue // Helm says so if that version is asked for.
			}
			version["urls"], _ = json.Marshal([]string{base + urls[0]}) // Strings always encode.
		}
	}
	return json.Marshal(doc)
}
