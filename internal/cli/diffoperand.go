package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/diff"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/render"
)

// An operand is a set, an index, or else objects.
type operand struct {
	diff.Side

	set   *api.Set
	index *chartindex.Index
	parts []part // of a set, once it is expanded
}

// A part is the objects of one artifact of a set.
type part struct {
	id      diff.ID // under which it is unknown, if it cannot be rendered
	objects []diff.Object
}

// leaveOut makes the objects of a set those of its parts that are not unknown.
func (o *operand) leaveOut(unknown map[diff.ID]string) {
	o.Objects = nil
	for _, p := range o.parts {
		if _, ok := unknown[p.id]; !ok {
			o.Objects = append(o.Objects, p.objects...)
		}
	}
}

// maxOperandSize bounds a file or blob that diff reads, as it does an index.
const maxOperandSize = 256 << 20

func needsCache(text string) bool {
	kind, _, _ := strings.Cut(text, ":")
	return kind == "set" || kind == "chart" || kind == "sha256" || gitops.IsManifest(text)
}

var (
	setOperand   = regexp.MustCompile(`^set:(?s)(.+?)(?:@([1-9]\d{0,8}))?$`)
	chartOperand = regexp.MustCompile(`^chart:(.+)/([^/@]+)@([^/@]+)$`)
)

func (c *comparer) open(ctx context.Context, text string) (o operand, err error) {
	switch kind, _, _ := strings.Cut(text, ":"); {
	case setOperand.MatchString(text):
		parts := setOperand.FindStringSubmatch(text)
		revision, _ := strconv.Atoi(parts[2]) // None is 0, the current one.
		o.set, err = c.client.Set(ctx, parts[1], revision)
	case kind == "chart":
		return c.openChart(ctx, text)
	case kind == "sha256":
		d, err := digest.Parse(text)
		if err != nil {
			return o, err
		}
		return c.openBlob(ctx, d, "")
	case gitops.IsManifest(text):
		tree, err := gitops.Read(c.pathOperand([]string{text}), gitops.Options{Format: gitops.Manifest})
		if err == nil {
			err = c.makeExact(ctx, c.client, tree)
		}
		if err == nil {
			o.Objects, err = c.renderedObjects(ctx, c.client, tree, c.clusterFlags)
		}
		return o, err
	default:
		return c.openPath(text)
	}
	return o, err
}

func (c *comparer) openChart(ctx context.Context, text string) (operand, error) {
	parts := chartOperand.FindStringSubmatch(text)
	if parts == nil {
		return operand{}, errors.New("a chart is written chart:REPO/NAME@VERSION")
	}
	chart := api.Artifact{Repo: parts[1], Chart: parts[2], Version: parts[3]}
	if !strings.Contains(chart.Repo, "://") {
		repos, err := collect(c.client.Repos(ctx))
		i := slices.IndexFunc(repos, func(r api.Repo) bool { return slices.Contains(r.Aliases, chart.Repo) })
		if i < 0 {
			return operand{}, cmp.Or(err, fmt.Errorf("no repository has the alias %q; give its URL", chart.Repo))
		}
		chart.Repo = repos[i].URL
	}
	batch, err := c.runBatch(ctx, c.client, api.EnsureRequest{Artifacts: []api.Artifact{chart}})
	if err != nil {
		return operand{}, err
	}
	if f := cmp.Or(batch.Error, batch.Artifacts[0].Error); f != nil {
		return operand{}, f
	}
	return c.openBlob(ctx, batch.Artifacts[0].SHA256, "")
}

// openBlob reads a blob. A chart is rendered as the release named, or under its own name.
func (c *comparer) openBlob(ctx context.Context, d digest.Digest, release string) (operand, error) {
	data := &boundedBuffer{}
	if _, err := c.client.Download(ctx, d, data); err != nil {
		return operand{}, err
	}
	return c.read(cmp.Or(release, short(d)), data.buffer.Bytes(), release)
}

type boundedBuffer struct{ buffer bytes.Buffer }

var errOperandSize = fmt.Errorf("it is over the limit of %d MiB, and so is no chart, index or manifest", maxOperandSize>>20)

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.buffer.Len()+len(p) > maxOperandSize {
		return 0, errOperandSize
	}
	return b.buffer.Write(p)
}

// openPath reads a file, or the manifests below a folder.
func (c *comparer) openPath(root string) (o operand, err error) {
	if _, err := os.Stat(filepath.Join(root, "Chart.yaml")); err == nil {
		return o, fmt.Errorf("%s is a chart's source; give its archive, which helm package makes", root)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return c.openFile(root)
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err == nil && hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil || hidden || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			return err
		}
		file, err := c.openFile(filepath.Join(root, path))
		o.Objects = append(o.Objects, file.Objects...)
		return err
	})
	return o, err
}

func (c *comparer) openFile(path string) (operand, error) {
	f, err := os.Open(path)
	if err != nil {
		return operand{}, err
	}
	defer f.Close()
	data := &boundedBuffer{}
	if _, err := f.WriteTo(data); err != nil {
		return operand{}, fmt.Errorf("%s: %w", path, err)
	}
	return c.read(path, data.buffer.Bytes(), "")
}

var (
	hasEntries = regexp.MustCompile(`(?m)^entries:|"entries"\s*:\s*\{`)
	errChart   = errors.New("it cannot be rendered with its default values")
)

// read tells a chart, an index and manifests apart by their content.
func (c *comparer) read(label string, data []byte, release string) (o operand, err error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		chart, err := chartindex.FromArchive(bytes.NewReader(data))
		if err != nil {
			return o, fmt.Errorf("%s: %w", label, err)
		}
		rendered, err := render.Chart(data, render.Release{Name: cmp.Or(release, chart.Chart), Namespace: c.namespace}, render.Values{})
		if err != nil {
			return o, fmt.Errorf("%s: %w: %w", label, errChart, err)
		}
		data = rendered.Manifests
	} else if hasEntries.Match(data) {
		if o.index, err = chartindex.Read(bytes.NewReader(data)); err == nil && len(o.index.Charts()) > 0 {
			return o, nil
		}
	}
	objects, err := diff.Parse(label, data, c.namespace)
	return operand{Side: diff.Side{Objects: objects}}, err
}

// expand gives an operand its objects: for a set, those of its charts and renderings.
func (c *comparer) expand(ctx context.Context, o *operand) error {
	if o.index != nil {
		return errors.New("an index has no objects, so it can be compared only with another index")
	}
	if o.set != nil {
		if err := c.expandSet(ctx, o); err != nil {
			return err
		}
	}
	bodies := map[diff.ID]map[string]any{}
	for _, object := range o.Objects {
		if body, repeated := bodies[object.ID]; repeated && !reflect.DeepEqual(body, object.Body) {
			c.stderr.linef("%s is given more than once on one side, and only the last is compared.", object.ID)
		}
		bodies[object.ID] = object.Body
	}
	return nil
}

func (c *comparer) expandSet(ctx context.Context, o *operand) error {
	o.Unknown = map[diff.ID]string{}
	for _, e := range o.set.Artifacts {
		if e.Chart == "" && len(e.Inputs) == 0 {
			continue
		}
		// A chart's own name is the same in both sets, and is sure to be a valid name for a release.
		inner, err := c.openBlob(ctx, e.SHA256, e.Chart)
		id := diff.ID{Kind: "Chart", Name: e.Name}
		if errors.Is(err, errChart) {
			o.Unknown[id] = err.Error()
		} else if err != nil {
			return err
		}
		o.Objects, o.parts = append(o.Objects, inner.Objects...), append(o.parts, part{id, inner.Objects})
	}
	return nil
}
