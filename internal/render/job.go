package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/kube"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// A Job is one chart of a manifest, with all that had to come through the cache.
type Job struct {
	Release

	At       yamlfile.Position
	Version  string
	Archive  []byte
	Chart    digest.Digest // of Archive
	Strategy Strategy
	Sources  []gitops.ValuesSource
	// Fetched has what each URL source gave, by its index in Sources.
	Fetched map[int]Fetched
}

// Fetched is the content of a URL. Data is nil if it was optional and not to be had.
type Fetched struct {
	Shown string // the URL, with no secret
	Data  []byte
}

// ConfigMaps reads ConfigMaps: from a cluster each time, or from a watch.
type ConfigMaps interface {
	ConfigMap(ctx context.Context, namespace, name string) (map[string][]byte, error)
}

// Inputs are everything that a rendering depends on.
type Inputs struct {
	Sources []Source
	// Hashes name no path of this machine, so two checkouts agree on them.
	Hashes []api.Input
}

// Gather reads a job's sources as they are now. It calls configMaps only if a source is a ConfigMap.
func (j *Job) Gather(ctx context.Context, configMaps func() (ConfigMaps, error)) (Inputs, error) {
	settings := fmt.Appendf(nil, "%q", []string{j.Name, j.Namespace, j.KubeVersion, string(j.Strategy)})
	in := Inputs{Hashes: []api.Input{{Name: "chart", SHA256: j.Chart}, {Name: "release", SHA256: digest.Of(settings)}}}
	var faults yamlfile.Faults
	for i, s := range j.Sources {
		name, source, err := j.read(ctx, i, configMaps)
		switch {
		case s.Optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, kube.ErrNotFound)):
		case err != nil:
			faults = append(faults, yamlfile.Fault{Position: s.At, Cause: j.Name + ": " + err.Error()})
		default:
			in.Sources, in.Hashes = append(in.Sources, source), append(in.Hashes, api.Input{Name: name, SHA256: digest.Of(source.Data)})
		}
	}
	return in, faults.Err()
}

// read returns a source, and a name for it that is the same everywhere.
func (j *Job) read(ctx context.Context, i int, configMaps func() (ConfigMaps, error)) (name string, source Source, err error) {
	switch s := j.Sources[i]; {
	case s.File != "":
		data, err := readFile(s.Path())
		return "file " + filepath.ToSlash(s.File), Source{Label: s.Path(), Data: data}, err
	case s.URL != "":
		fetched := j.Fetched[i]
		if fetched.Data == nil {
			err = fs.ErrNotExist
		}
		return "url " + fetched.Shown, Source{Label: fetched.Shown, Data: fetched.Data}, err
	case s.ConfigMap != "":
		name = fmt.Sprintf("ConfigMap %s/%s, key %s", s.Namespace, s.ConfigMap, s.Key)
		data, err := readConfigMap(ctx, s, configMaps)
		return name, Source{Label: name, Data: data}, err
	default:
		return "values", Source{Label: "values at " + s.At.String(), Data: s.Inline}, nil
	}
}

// MaxValuesSize is the length in bytes of the largest source of values.
const MaxValuesSize = 8 << 20

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxValuesSize+1))
	if len(data) > MaxValuesSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, MaxValuesSize>>20)
	}
	return data, err
}

// readConfigMap does not let optional forgive a missing key: that is a slip, where a missing ConfigMap is a choice.
func readConfigMap(ctx context.Context, s gitops.ValuesSource, configMaps func() (ConfigMaps, error)) ([]byte, error) {
	reader, err := configMaps()
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s needs a cluster: %w", s.Namespace, s.ConfigMap, err)
	}
	keys, err := reader.ConfigMap(ctx, s.Namespace, s.ConfigMap)
	if err != nil {
		return nil, err
	}
	data, ok := keys[s.Key]
	if !ok {
		return nil, fmt.Errorf("ConfigMap %s/%s has no key %q; its keys are %q", s.Namespace, s.ConfigMap, s.Key, slices.Sorted(maps.Keys(keys)))
	}
	return data, nil
}
