package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/render"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// A renderer keeps the last good rendering of each chart of a manifest.
type renderer struct {
	*app
	renderFlags

	path      string
	client    *api.Client
	publishTo string
	published int // the revision

	inputFiles []string // the manifest, its lock and its files of values
	jobs       []*render.Job
	made       map[string]*rendering // by name
}

// A rendering is what one chart gave.
type rendering struct {
	Name      string        `json:"name"`
	Namespace string        `json:"namespace"`
	Version   string        `json:"version"`
	SHA256    digest.Digest `json:"sha256"`
	Inputs    []api.Input   `json:"inputs"`
	Path      string        `json:"path,omitempty"`
	Text      string        `json:"text"`

	secrets []string
}

// prepare brings in all that a manifest needs from the cache.
func (r *renderer) prepare(ctx context.Context, tree *gitops.Tree) error {
	if err := r.makeExact(ctx, r.client, tree); err != nil {
		return err
	}
	jobs, err := r.renderJobs(ctx, r.client, tree, r.only, r.jobs)
	if err == nil {
		r.jobs, r.inputFiles = jobs, inputFiles(tree)
	}
	return err
}

// renderAll renders every job once. Unless all succeed, the error is errFailed or why it could not run.
func (r *renderer) renderAll(ctx context.Context) ([]*rendering, error) {
	if len(r.jobs) == 0 {
		r.stderr.linef("The manifest has no chart to render.")
	}
	configMaps, all := r.configMaps(), []*rendering{}
	var unread, unrendered yamlfile.Faults
	for _, job := range r.jobs {
		inputs, err := job.Gather(ctx, configMaps)
		if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
			unread = append(unread, faults...)
		} else if made, err := r.render(job, inputs); err != nil {
			unrendered = append(unrendered, yamlfile.Fault{Position: job.At, Cause: err.Error()})
		} else {
			all, r.made[job.Name] = append(all, made), made
		}
	}
	if reasons := r.complainOf(unrendered); len(unread) == 0 && len(reasons) > 0 {
		return nil, refusedError(reasons)
	}
	return all, unread.Err()
}

func (r *renderer) render(job *render.Job, inputs render.Inputs) (*rendering, error) {
	values, err := render.Merge(inputs.Sources, job.Strategy)
	var out render.Rendering
	switch {
	case err != nil:
	case r.valuesOnly:
		out.Manifests, err = values.YAML(r.explain)
	default:
		out, err = render.Chart(job.Archive, job.Release, values)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", job.Name, err)
	}
	for _, warning := range out.Warnings {
		r.complain(severityWarning, job.At, job.Name+": warning: "+warning)
	}
	return &rendering{
		Name: job.Name, Namespace: job.Namespace, Version: job.Version, SHA256: digest.Of(out.Manifests),
		Inputs: inputs.Hashes, Text: string(out.Manifests), secrets: out.Secrets,
	}, nil
}

// deliver hands new renderings to wherever the flags send them.
func (r *renderer) deliver(ctx context.Context, changed []*rendering) error {
	if r.publish && !r.withSecrets {
		if i := slices.IndexFunc(changed, func(m *rendering) bool { return len(m.secrets) > 0 }); i >= 0 {
			return r.refuse("%s has the Secret %s, which every read token could read once published. If that is acceptable, add --publish-secrets.",
				changed[i].Name, strings.Join(changed[i].secrets, ", "))
		}
	}
	if err := r.checkOut(); err != nil {
		return err
	}
	if r.publish {
		if err := r.publishAll(ctx); err != nil {
			return err
		}
	}
	text := r.joined(changed)
	switch {
	case r.out != "":
		if err := r.writeOut(changed); err != nil {
			return err
		}
	case !r.json && !r.publish && r.exec == "":
		r.stdout.verbatim(text)
	}
	if r.exec == "" || len(changed) == 0 {
		return nil
	}
	return r.runExec(ctx, changed, text)
}

// joined makes one stream of YAML documents.
func (r *renderer) joined(renderings []*rendering) string {
	var text strings.Builder
	for _, m := range renderings {
		if r.valuesOnly && len(r.jobs) > 1 {
			fmt.Fprintf(&text, "---\n# %s\n", m.Name)
		}
		text.WriteString(m.Text)
	}
	return text.String()
}

// outPath is where a chart's output goes. The service has checked that the name is one segment.
func (r *renderer) outPath(name string) string { return filepath.Join(r.out, name+".yaml") }

// checkOut refuses an output that would replace the manifest or a file of values, even of a chart that --only leaves out.
func (r *renderer) checkOut() error {
	if r.out == "" {
		return nil
	}
	for _, job := range r.jobs {
		output, err := os.Stat(r.outPath(job.Name))
		if err != nil {
			continue // There is nothing to replace.
		}
		for _, path := range r.inputFiles {
			if input, err := os.Stat(path); err == nil && os.SameFile(input, output) {
				return fmt.Errorf("--out: the output of %s would replace %s, which is an input; choose another folder", job.Name, path)
			}
		}
	}
	return nil
}

func (r *renderer) writeOut(changed []*rendering) error {
	if err := os.MkdirAll(r.out, 0o777); err != nil {
		return err
	}
	for _, m := range changed {
		m.Path = r.outPath(m.Name)
		if before, err := os.ReadFile(m.Path); err == nil && bytes.Equal(before, []byte(m.Text)) {
			continue
		}
		if err := writeFile(m.Path, []byte(m.Text)); err != nil {
			return err
		}
		r.stderr.linef("Wrote %s.", m.Path)
	}
	return nil
}

// runExec gives the command its news on standard input and in the environment, never in its own text.
func (r *renderer) runExec(ctx context.Context, changed []*rendering, text string) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", r.exec)
	if runtime.GOOS == "windows" {
		cmd = exec.CommandContext(ctx, "cmd", "/c", r.exec)
	}
	names := make([]string, len(changed))
	for i, m := range changed {
		names[i] = m.Name
	}
	cmd.Env = append(os.Environ(), "LARDER_CHANGED="+strings.Join(names, " "))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(text), r.stdout.w, r.stderr.w
	if r.json {
		cmd.Stdout = r.stderr.w
	}
	if err := cmd.Run(); err != nil {
		return r.refuse("--exec: %v", err)
	}
	return nil
}
