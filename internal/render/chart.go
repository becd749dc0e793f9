package render

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// loadChart reads an archive, and refuses a chart that helm would not install.
func loadChart(archive []byte, w *warnings) (*chart.Chart, error) {
	c, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("load chart: %w", err)
	}
	if kind := c.Metadata.Type; kind != "" && kind != "application" {
		return nil, fmt.Errorf("%s is a %s chart, which only another chart can use", c.Name(), kind)
	}
	var missing []string
	for _, want := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == want.Name }) {
			missing = append(missing, want.Name)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("%s lacks dependencies that its Chart.yaml lists: %s; package it with --dependency-update",
			c.Name(), strings.Join(missing, ", "))
	}
	if c.Metadata.Deprecated {
		w.add("chart " + c.Name() + " is deprecated")
	}
	orderSubcharts(c)
	return c, nil
}

// orderSubcharts fixes the order of subcharts, and so of their CRDs, whatever order the loader met them in.
func orderSubcharts(c *chart.Chart) {
	subs := slices.SortedStableFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	c.SetDependencies(subs...)
	for _, sub := range subs {
		orderSubcharts(sub)
	}
}
