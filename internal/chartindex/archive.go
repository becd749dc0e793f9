package chartindex

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/larder-cache/larder/api/digest"
)

const (
	maxUnpacked  = 100 << 20 // helm's own limit on a chart
	maxChartYAML = 1 << 20
)

// FromArchive returns the entry for a chart archive, with no URL and no Digest.
// It reads only as far as the chart's own Chart.yaml.
func FromArchive(r io.Reader) (Version, error) {
	data, err := chartYAML(r)
	if err != nil {
		return Version{}, fmt.Errorf("read the chart archive: %w", err)
	}
	entry, err := parseYAML(toUTF8(data))
	if err != nil {
		return Version{}, fmt.Errorf("read Chart.yaml: %w", err)
	}
	if allowance := maxExpansion; !fits(entry, &allowance, 0, false) {
		return Version{}, fmt.Errorf("read Chart.yaml: %w", errExpansion)
	}
	v, err := newVersion("", entry)
	if err != nil {
		return Version{}, fmt.Errorf("read Chart.yaml: %w", err)
	}
	v.URL, v.Digest = "", digest.Digest{}
	return v, nil
}

func chartYAML(r io.Reader) ([]byte, error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("it is not a .tgz: %w", err)
	}
	limited := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	archive := tar.NewReader(limited)
	for {
		header, err := archive.Next()
		switch {
		case limited.N <= 0:
			return nil, fmt.Errorf("it has no Chart.yaml in its first %d MiB", maxUnpacked>>20)
		case errors.Is(err, io.EOF):
			return nil, errors.New("it has no Chart.yaml in its top folder")
		case err != nil:
			return nil, err
		}
		// Helm ignores the first segment, whatever it is, and takes either kind of slash.
		_, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/")
		if path.Clean(name) != "Chart.yaml" || header.Typeflag != tar.TypeReg {
			continue
		}
		if header.Size > maxChartYAML {
			return nil, fmt.Errorf("its Chart.yaml is over %d MiB", maxChartYAML>>20)
		}
		return io.ReadAll(archive)
	}
}
