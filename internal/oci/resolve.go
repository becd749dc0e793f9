package oci

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/fetch"
)

const (
	configType     = "application/vnd.cncf.helm.config.v1+json"
	archiveType    = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	oldArchiveType = "application/tar+gzip" // helm before 3.7
	provenanceType = "application/vnd.cncf.helm.chart.provenance.v1.prov"

	// manifestTypes has those of images too, for which a registry would otherwise answer 404.
	manifestTypes = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, " +
		"application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json"

	maxManifestSize = 4 << 20
)

// Layer is one blob of a chart.
type Layer struct {
	Digest digest.Digest
	Size   int64
	// URL is the blob's address, for messages and per-host limits. Only Open can read it.
	URL fetch.URL

	chart string
}

// Chart is one version of a chart, as its manifest describes it.
type Chart struct {
	Manifest digest.Digest
	// Archive is the .tgz file.
	Archive Layer
	// Provenance is the .prov file. Its Digest is zero if there is none.
	Provenance Layer
	// Config is Chart.yaml, as JSON.
	Config Layer
}

type manifest struct {
	Config descriptor   `json:"config"`
	Layers []descriptor `json:"layers"`
}

type descriptor struct {
	MediaType string `json:"mediaType"`
	Digest    string `json:"digest"`
	Size      int64  `json:"size"`
}

// Resolve reads the manifest of an exact version of a chart, given as "oci://host/path/name".
// An unknown chart or version has the Status 404.
func (c *Client) Resolve(ctx context.Context, chart, version string, by fetch.Spender) (Chart, error) {
	if err := checkTag(tagOf(version)); err != nil {
		return Chart{}, err
	}
	repo, err := c.repository(ctx, chart, by)
	if err != nil {
		return Chart{}, err
	}
	body, err := repo.get(ctx, "/manifests/"+tagOf(version), manifestTypes)
	if err != nil {
		return Chart{}, missing(err, "version "+version+" of the chart "+repo.ref.Repository)
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxManifestSize+1))
	if err != nil {
		return Chart{}, err
	}
	if len(data) > maxManifestSize {
		return Chart{}, tooLargef("the manifest is larger than the limit of %d MiB", maxManifestSize>>20)
	}
	return repo.readManifest(data)
}

func (r *repository) readManifest(data []byte) (chart Chart, err error) {
	var m manifest
	if json.Unmarshal(data, &m) != nil {
		return Chart{}, faultf("what came is not a manifest; check that the host is an OCI registry")
	}
	if m.Config.MediaType != configType {
		return Chart{}, faultf("the tag names a container image or something else that is not a helm chart")
	}
	chart.Manifest = digest.Of(data)
	if chart.Config, err = r.layer(m.Config); err != nil {
		return Chart{}, err
	}
	for _, d := range m.Layers { // Of two layers of one type, helm takes the last.
		switch d.MediaType {
		case archiveType, oldArchiveType:
			chart.Archive, err = r.layer(d)
		case provenanceType:
			chart.Provenance, err = r.layer(d)
		}
		if err != nil {
			return Chart{}, err
		}
	}
	if chart.Archive.Digest.IsZero() {
		return Chart{}, faultf("the manifest has no chart archive, so it is not a helm chart")
	}
	return chart, nil
}

func (r *repository) layer(d descriptor) (Layer, error) {
	sum, err := digest.Parse(d.Digest)
	if err != nil || !strings.HasPrefix(d.Digest, "sha256:") || d.Size < 0 {
		return Layer{}, faultf("a layer in the manifest lacks a valid sha256 or size")
	}
	url, err := fetch.ParseURL(r.url.Source() + blobPath(sum))
	if err != nil {
		return Layer{}, faultf("%w", err)
	}
	return Layer{Digest: sum, Size: d.Size, URL: url, chart: r.chart}, nil
}

func blobPath(d digest.Digest) string { return "/blobs/sha256:" + d.String() }
