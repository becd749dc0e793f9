package helm

import (
	"context"
	"io"

	"github.com/maypok86/otter/v2"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/chartindex"
)

// parsed is what a blob was found to be. Rubbish is remembered too, since its origin will go on answering 304.
type parsed struct {
	index   *chartindex.Index
	rubbish error
}

type rubbishError struct{ error }

func (p parsed) size() int {
	if p.index == nil {
		return 0
	}
	return p.index.Size()
}

// parse reads a blob as an index, once for each blob.
func (m *Mirror) parse(ctx context.Context, d digest.Digest) (*chartindex.Index, error) {
	p, err := m.indexes.Get(context.WithoutCancel(ctx), d, otter.LoaderFunc[digest.Digest, parsed](m.read))
	if err == nil && p.rubbish != nil {
		err = rubbishError{p.rubbish}
	}
	return p.index, err
}

func (m *Mirror) read(ctx context.Context, d digest.Digest) (parsed, error) {
	m.parsing.Lock()
	defer m.parsing.Unlock()
	content, err := m.Cache.Open(ctx, d)
	if err != nil {
		return parsed{}, err
	}
	defer content.Close()
	source := &watchedReader{Reader: content}
	index, rubbish := chartindex.Read(source)
	if source.err == nil && rubbish == nil {
		m.Log.InfoContext(ctx, "index converted", "sha256", d, "skipped", index.Skipped())
	}
	return parsed{index, rubbish}, source.err
}

// watchedReader tells a failure of our own storage from one of the index.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}
