package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/helmhome"
)

// A route is how helm gets one repository's charts: by an index that points at the relay, or else directly, for a reason.
type route struct {
	index  []byte
	reason string
}

// route fills home with every repository of a tree.
func (a *app) route(ctx context.Context, relay *relay, home *helmhome.Home, tree *gitops.Tree, call helmfileCall) error {
	routes, err := a.findRoutes(ctx, relay, tree)
	if err != nil {
		return err
	}
	var direct []gitops.Repository
	taken := map[string]bool{}
	for i, r := range tree.Repositories {
		if r.Alias == "" {
			r.Alias = fmt.Sprint("larder-unnamed-", i)
		}
		taken[r.Alias] = true
		to := routes[r.URL]
		switch {
		case r.Obstacle != "":
			to.reason = r.Obstacle
		case r.OCI():
			to.reason = "helm pulls from a registry itself"
		case to.index != nil:
			if err := home.Add(r.Alias, r.Written, to.index); err != nil {
				return err
			}
			continue
		}
		a.complain(severityNotice, r.At, r.URL+": used directly: "+to.reason)
		direct = append(direct, r)
	}
	if err := home.Finish(func(alias string) bool { return taken[alias] }); err != nil {
		return err
	}
	return addDirectly(ctx, home, direct, call)
}

// findRoutes revalidates each index once, and returns the routes by URL.
func (a *app) findRoutes(ctx context.Context, relay *relay, tree *gitops.Tree) (map[string]route, error) {
	all := tree.Batches[0]
	asked := all.Select(func(i int) bool { return all.Request.Artifacts[i].Chart == "" })
	asked.Request.AllowStale = true
	for i := range asked.Request.Artifacts {
		asked.Request.Artifacts[i].Optional = true
	}
	batch, err := a.runBatch(ctx, relay.client, asked.Request)
	if err != nil {
		return nil, locate(err, asked)
	}
	routes := map[string]route{}
	for i, r := range batch.Artifacts {
		url := asked.Request.Artifacts[i].Repo
		if r.Error != nil {
			routes[url] = route{reason: r.Error.Message}
			continue
		}
		a.reportResult(subjectOf(asked, i), r)
		index, err := relay.index(ctx, r.RepoID)
		if err != nil {
			return nil, fmt.Errorf("read the index of %s: %w", url, err)
		}
		routes[url] = route{index: index}
	}
	return routes, nil
}

// addDirectly has helmfile add repositories to home, or log in to them, as it would have done without Larder.
// Their entries hold passwords, so they travel on standard input.
func addDirectly(ctx context.Context, home *helmhome.Home, repos []gitops.Repository, call helmfileCall) error {
	var entries []map[string]any
	for _, r := range repos {
		if r.OCI() && r.Settings == nil {
			continue // There is nothing to log in with.
		}
		entry := map[string]any{"url": r.Written}
		for key, text := range r.Settings {
			entry[key] = text
		}
		for key := range r.Switches {
			entry[key] = true
		}
		entry["name"] = r.Alias
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil
	}
	// Helmfile passes over a state with no release. This one is never looked at.
	state, err := yaml.Marshal(map[string]any{"repositories": entries, "releases": []map[string]string{{"name": "none", "chart": "none/none"}}})
	if err != nil {
		return err
	}
	args := []string{"--file=-", "--environment=default", "--helm-binary=" + call.helm, "repos"}
	if slices.Contains(call.stateFlags, "--oci-plain-http") {
		args = append(args, "--oci-plain-http")
	}
	cmd := exec.CommandContext(ctx, "helmfile", args...)
	cmd.Stdin, cmd.Env = bytes.NewReader(state), append(os.Environ(), home.Env()...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("add the repositories that are used directly: %w\n%s", err, strings.TrimSpace(string(output)))
	}
	return nil
}
