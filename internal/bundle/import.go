package bundle

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/helm"
)

const maxManifestSize = 64 << 20

// A Reader is an export whose manifest has been read and checked, and whose blobs are still to come.
type Reader struct {
	archive  *tar.Reader
	manifest manifest
}

func malformed(format string, args ...any) error {
	return &api.Failure{Code: api.CodeInvalidRequest, Message: "cannot import this file: " + fmt.Sprintf(format, args...)}
}

// NewReader begins to read an export, which may have been compressed with gzip since.
func NewReader(r io.Reader) (*Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, malformed("%v", err)
		}
	}
	reader := &Reader{archive: tar.NewReader(r)}
	name, size, err := reader.next()
	switch {
	case err != nil:
		return nil, malformed("it is not a tar that larder export wrote (%v)", err)
	case name != manifestName:
		return nil, malformed("its first file must be %s, not %q", manifestName, name)
	case size > maxManifestSize:
		return nil, malformed("its %s is over the limit of %d MiB", manifestName, maxManifestSize>>20)
	}
	text, err := io.ReadAll(reader.archive)
	if err == nil {
		reader.manifest, err = parse(text)
	}
	if err != nil {
		return nil, malformed("%s: %v", manifestName, err)
	}
	return reader, nil
}

// next moves to the next file, passing over the folders and resource forks that repacking adds.
func (r *Reader) next() (name string, size int64, err error) {
	for {
		header, err := r.archive.Next()
		if err != nil {
			return "", 0, err
		}
		if header.Typeflag == tar.TypeReg && !strings.HasPrefix(path.Base(header.Name), "._") {
			return path.Clean(header.Name), header.Size, nil
		}
	}
}

// parse holds a manifest to the rules of a batch, since it moves a set as one does.
func parse(text []byte) (m manifest, err error) {
	var outline struct {
		FormatVersion int
		Artifacts     []struct{}
	}
	if err := json.Unmarshal(text, &outline); err != nil {
		return m, err
	}
	if outline.FormatVersion != formatVersion {
		return m, fmt.Errorf("it has format version %d, and this program reads version %d", outline.FormatVersion, formatVersion)
	}
	if err := errors.Join(batch.CheckCount(len(outline.Artifacts)), json.Unmarshal(text, &m), batch.CheckSetName(m.Set)); err != nil {
		return m, err
	}
	asBatch := api.EnsureRequest{Set: m.Set}
	if m.Artifacts != nil {
		asBatch.Artifacts = []api.Artifact{}
	}
	named := map[string]bool{}
	for i, a := range m.Artifacts {
		if a.Name == "" || named[a.Name] || a.SHA256.IsZero() || a.Filename == "" || fetch.CleanFilename(a.Filename) != a.Filename {
			return m, fmt.Errorf("/artifacts/%d needs a name of its own, a sha256 and a plain file name", i)
		}
		named[a.Name] = true
		if err := checkChart(&m.Artifacts[i]); err != nil {
			return m, fmt.Errorf("/artifacts/%d: %w", i, err)
		}
		asked := api.Artifact{Name: a.Name, URL: a.URL, SHA256: a.SHA256, Inputs: batch.ShowInputs(a.Inputs)}
		if len(a.Inputs) > 0 {
			asked.Version = a.Version
		}
		asBatch.Artifacts = append(asBatch.Artifacts, asked)
	}
	if _, bad := batch.Parse(asBatch); len(bad) > 0 {
		return m, fmt.Errorf("%s: %s", bad[0].Pointer, bad[0].Detail)
	}
	return m, nil
}

// checkChart checks what an artifact says of a chart, and normalises its repository.
func checkChart(a *artifact) (err error) {
	if a.Repo != "" {
		var repo helm.Repo
		repo, err = helm.ParseRepo(a.Repo)
		a.Repo = repo.URL
	}
	if a.Chart != "" || a.Version != "" && len(a.Inputs) == 0 {
		err = cmp.Or(err, helm.CheckChart(a.Chart), helm.CheckVersion(a.Version))
	}
	return err
}

// Set returns the name of the set that was exported.
func (r *Reader) Set() string { return r.manifest.Set }

// Store verifies and stores every blob, and returns the entries of the set. It records no source,
// since no origin has been seen to serve anything here.
func (r *Reader) Store(ctx context.Context, c *cache.Cache) ([]catalog.Entry, error) {
	wanted := map[digest.Digest]artifact{}
	for _, a := range r.manifest.Artifacts {
		wanted[a.SHA256] = a
	}
	sizes := map[digest.Digest]int64{}
	for {
		name, size, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, malformed("it is damaged or cut short (%v)", err)
		}
		d, err := digest.Parse(strings.TrimPrefix(name, blobFolder))
		a, ok := wanted[d]
		if err != nil || !ok {
			continue
		}
		if _, err := c.Receive(ctx, catalog.Blob{Digest: d, Size: size, Filename: a.Filename, Uploaded: a.Uploaded}, r.archive); err != nil {
			if f, ok := errors.AsType[*api.Failure](err); ok {
				f.Message = fmt.Sprintf("import %q: %s", a.Name, f.Message)
			}
			return nil, err
		}
		sizes[d] = size
	}

	entries := make([]catalog.Entry, len(r.manifest.Artifacts))
	for i, a := range r.manifest.Artifacts {
		size, ok := sizes[a.SHA256]
		if !ok {
			return nil, malformed("it lacks the blob of %q; was it cut short?", a.Name)
		}
		u, _ := fetch.ParseURL(a.URL) // It is valid or, if empty, zero.
		entries[i] = catalog.Entry{
			Name: a.Name, URL: u.Source(), Pinned: a.Pinned, Digest: a.SHA256, Size: size, Filename: a.Filename,
			Repo: a.Repo, Chart: a.Chart, Version: a.Version, Inputs: a.Inputs,
		}
	}
	return entries, nil
}
