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
	maxIndexMembers = 32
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
	// Manifest is the hash of what the tag names: the manifest, or an index that holds it.
	Manifest digest.Digest
	// Archive is the .tgz file.
	Archive Layer
	// Provenance is the .prov file. Its Digest is zero if there is none.
	Provenance Layer
}

type manifest struct {
	Config descriptor   `json:"config"`
	Layers []descriptor `json:"layers"`
	// Manifests is what an image index has in place of the others.
	Manifests []descriptor `json:"manifests"`

	digest digest.Digest
}

type descriptor struct {
	MediaType string `json:"mediaType"`
	Digest    string `json:"digest"`
	Size      int64  `json:"size"`
}

func (d descriptor) sum() (digest.Digest, error) {
	sum, err := digest.Parse(d.Digest)
	if err != nil || !strings.HasPrefix(d.Digest, "sha256:") || d.Size < 0 {
		return sum, faultf("an entry of the manifest lacks a valid sha256 or size")
	}
	return sum, nil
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
	m, err := repo.manifest(ctx, tagOf(version))
	if err != nil {
		return Chart{}, missing(err, "version "+version+" of the chart "+repo.ref.Repository)
	}
	if len(m.Manifests) > 0 {
		return repo.chartInIndex(ctx, m)
	}
	return repo.chartIn(m)
}

// manifest reads what a tag or a digest names.
func (r *repository) manifest(ctx context.Context, reference string) (m manifest, err error) {
	body, err := r.get(ctx, "/manifests/"+reference, manifestTypes)
	if err != nil {
		return m, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxManifestSize+1))
	switch {
	case err != nil:
		return m, err
	case len(data) > maxManifestSize:
		return m, tooLargef("the manifest is larger than the limit of %d MiB", maxManifestSize>>20)
	case json.Unmarshal(data, &m) != nil:
		return m, faultf("what came is not a manifest; check that the host is an OCI registry")
	}
	m.digest = digest.Of(data)
	return m, nil
}

// chartInIndex finds the chart among the members of an image index, which helm also looks through.
func (r *repository) chartInIndex(ctx context.Context, index manifest) (Chart, error) {
	if len(index.Manifests) > maxIndexMembers {
		return Chart{}, tooLargef("the tag names an index of more manifests than the limit of %d", maxIndexMembers)
	}
	var found manifest
	for _, member := range index.Manifests {
		sum, err := member.sum()
		if err != nil {
			return Chart{}, err
		}
		m, err := r.manifest(ctx, "sha256:"+sum.String())
		switch {
		case err != nil:
			return Chart{}, missing(err, "manifest for a member of the tag's index")
		case m.digest != sum:
			return Chart{}, faultf("a manifest does not have the hash that its index names")
		case m.Config.MediaType != configType:
		case !found.digest.IsZero() && found.digest != sum:
			return Chart{}, faultf("the tag names an index of several charts; give each a tag of its own")
		default:
			found = m
		}
	}
	found.digest = index.digest
	return r.chartIn(found)
}

func (r *repository) chartIn(m manifest) (chart Chart, err error) {
	if m.Config.MediaType != configType {
		return Chart{}, faultf("the tag names a container image or something else that is not a helm chart")
	}
	chart.Manifest = m.digest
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
	sum, err := d.sum()
	if err != nil {
		return Layer{}, err
	}
	url, err := fetch.ParseURL(r.url.Source() + blobPath(sum))
	if err != nil {
		return Layer{}, faultf("%w", err)
	}
	return Layer{Digest: sum, Size: d.Size, URL: url, chart: r.chart}, nil
}

func blobPath(d digest.Digest) string { return "/blobs/sha256:" + d.String() }
