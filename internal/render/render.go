// Package render turns a chart archive and values into manifests, with Helm's own loader and engine.
// It owns the merging of values and the record of which source set each. It knows nothing of the command line
// or the service's insides, and a chart that it renders reaches no file, network or cluster.
package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

// Release is what a chart is rendered as.
type Release struct {
	Name        string
	Namespace   string // "default" if empty
	KubeVersion string // such as "1.33"; Helm's default if empty
}

// Rendering is a rendered chart.
type Rendering struct {
	Manifests []byte
	Secrets   []string // namespace/name of each Secret in Manifests, sorted
	Warnings  []string
}

// Chart returns what `helm template NAME --namespace NS --include-crds` prints.
// It is safe for concurrent use, but charts are rendered one at a time.
func Chart(archive []byte, r Release, v Values) (Rendering, error) {
	r.Namespace = cmp.Or(r.Namespace, "default")
	if err := chartutil.ValidateReleaseName(r.Name); err != nil {
		return Rendering{}, fmt.Errorf("release name %q: %w", r.Name, err)
	}
	log := captureHelmLog()
	defer log.release()

	c, err := loadChart(archive, &log.warnings)
	if err != nil {
		return Rendering{}, err
	}
	files, err := execute(c, r, v, &log.warnings)
	if err != nil {
		return Rendering{}, err
	}
	manifests, err := assemble(c, files)
	if err != nil {
		return Rendering{}, err
	}
	secrets, err := findSecrets(manifests, r.Namespace)
	if err != nil {
		return Rendering{}, err
	}
	return Rendering{Manifests: manifests, Secrets: secrets, Warnings: log.warnings.sorted()}, nil
}

// execute returns the output of each template by path. It leaves c with only its enabled subcharts.
func execute(c *chart.Chart, r Release, v Values, w *warnings) (map[string]string, error) {
	caps, err := capabilities(c, r.KubeVersion)
	if err != nil {
		return nil, err
	}
	given := v.root.table()
	if err := chartutil.ProcessDependencies(c, given); err != nil {
		return nil, fmt.Errorf("process dependencies: %w", err)
	}
	options := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: 1, IsInstall: true}
	const skipSchemas = true // Helm's check follows a $ref to any file or URL.
	top, err := commonutil.ToRenderValuesWithSchemaValidation(c, given, options, caps, skipSchemas)
	if err != nil {
		return nil, fmt.Errorf("apply values: %w", err)
	}
	final, err := top.Table("Values")
	if err != nil {
		return nil, fmt.Errorf("read the applied values: %w", err)
	}
	if err := v.checkSchemas(c, final, nil, w); err != nil {
		return nil, err
	}
	// The zero engine has no cluster for lookup, and no DNS.
	return engine.Engine{}.RenderWithContext(context.Background(), c, top)
}

func capabilities(c *chart.Chart, kubeVersion string) (*common.Capabilities, error) {
	caps := common.DefaultCapabilities.Copy()
	if kubeVersion != "" {
		parsed, err := common.ParseKubeVersion(kubeVersion)
		if err != nil {
			return nil, fmt.Errorf("kubeVersion %q is not a version such as 1.33", kubeVersion)
		}
		caps.KubeVersion = *parsed
	}
	if want := c.Metadata.KubeVersion; want != "" && !chartutil.IsCompatibleRange(want, caps.KubeVersion.String()) {
		return nil, fmt.Errorf("the chart requires kubeVersion %q, which excludes Kubernetes %s", want, caps.KubeVersion.Version)
	}
	return caps, nil
}

// assemble writes the CRDs, then the objects in install order, then the hooks.
func assemble(c *chart.Chart, files map[string]string) ([]byte, error) {
	maps.DeleteFunc(files, func(path, _ string) bool { return strings.HasSuffix(path, "NOTES.txt") })
	hooks, objects, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	const document = "---\n# Source: %s\n%s\n"
	var out []byte
	for _, crd := range c.CRDObjects() {
		out = fmt.Appendf(out, document, printable(filepath.ToSlash(crd.Filename)), crd.File.Data)
	}
	for _, object := range objects {
		out = fmt.Appendf(out, document, printable(object.Name), object.Content)
	}
	out = append(bytes.TrimSpace(out), '\n')
	for _, hook := range hooks {
		out = fmt.Appendf(out, document, printable(hook.Path), hook.Manifest)
	}
	return out, nil
}
