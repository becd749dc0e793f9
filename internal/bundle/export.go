package bundle

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// Export writes a revision of a set (0: the current one) to w. One revision always gives the same bytes.
// If the set is unknown or a blob is known to be missing, nothing is written.
func Export(ctx context.Context, cat *catalog.Catalog, c *cache.Cache, set string, number int, w io.Writer) error {
	m, err := describe(ctx, cat, set, number)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	if err := add(archive, manifestName, int64(len(text)), bytes.NewReader(text)); err != nil {
		return err
	}
	written := map[digest.Digest]bool{}
	for _, a := range m.Artifacts {
		if written[a.SHA256] {
			continue
		}
		written[a.SHA256] = true
		content, err := c.Open(ctx, a.SHA256)
		if err == nil {
			err = add(archive, blobFolder+a.SHA256.String(), a.Size, content)
			_ = content.Close() // It was only read.
		}
		if err != nil {
			return fmt.Errorf("export %s: %w", a.Name, err)
		}
	}
	return archive.Close()
}

func describe(ctx context.Context, cat *catalog.Catalog, set string, number int) (manifest, error) {
	revision, entries, err := cat.Set(ctx, set, number)
	if err != nil {
		return manifest{}, err
	}
	digests := make([]digest.Digest, len(entries))
	for i, e := range entries {
		digests[i] = e.Digest
	}
	held, err := cat.Hold(ctx, digests)
	if err != nil {
		return manifest{}, err
	}
	m := manifest{FormatVersion: formatVersion, Set: set, Revision: revision.Number, Artifacts: make([]artifact, len(entries))}
	for i, e := range entries {
		b, ok := held[e.Digest]
		if !ok {
			return m, &api.Failure{Code: api.CodeNotCached, Message: fmt.Sprintf("the blob of %q is lost or damaged; try: larder check --repair", e.Name)}
		}
		m.Artifacts[i] = artifact{
			Name: e.Name, URL: unlessSecret(e.URL), Pinned: e.Pinned, SHA256: e.Digest, Size: e.Size, Filename: e.Filename,
			Repo: unlessSecret(e.Repo), Chart: e.Chart, Version: e.Version, Inputs: e.Inputs, Uploaded: b.Uploaded,
		}
	}
	return m, nil
}

// unlessSecret drops a URL that holds a secret, since it is of no use without it.
func unlessSecret(url string) string {
	if fetch.Mask(url) != url {
		return ""
	}
	return url
}

func add(archive *tar.Writer, name string, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(0, 0)}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}
