package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"strings"
	"time"
)

// statTimeout bounds Stat, which every hit may wait on.
const statTimeout = 10 * time.Second

// bucket is the part of the S3 protocol that remote needs, one request a
// method. Names are full object names, prefix included.
type bucket interface {
	put(ctx context.Context, name string, body payload) error
	// get sends byteRange as the Range header, unless it is empty.
	get(ctx context.Context, name, byteRange string) (body io.ReadCloser, contentRange string, err error)
	head(ctx context.Context, name string) (Object, error)
	remove(ctx context.Context, name string) error
	// list returns one page, and the token of the next if there is one.
	list(ctx context.Context, prefix, token string) (page []Object, next string, err error)

	startUpload(ctx context.Context, name string) (id string, err error)
	putPart(ctx context.Context, name, id string, number int, body payload) (etag string, err error)
	finishUpload(ctx context.Context, name, id string, etags []string) error
	abortUpload(ctx context.Context, name, id string) error
	// uploads returns the ids of the unfinished uploads of exactly this name.
	uploads(ctx context.Context, name string) ([]string, error)

	// status returns the HTTP status behind an error of the other methods, or 0.
	status(err error) int
}

// remote is a Store in a bucket. The rules live here, once; the two drivers
// only translate requests.
type remote struct {
	bucket bucket
	prefix string
}

func (r *remote) name(key Key) string { return r.prefix + string(key) }

func (r *remote) Put(ctx context.Context, key Key, src *os.File, size int64) error {
	if err := key.check(); err != nil {
		return err
	}
	if err := upload(ctx, r.bucket, r.name(key), src, size); err != nil {
		return fmt.Errorf("put %s: %w", key, err)
	}
	return nil
}

func (r *remote) Open(ctx context.Context, key Key, offset int64) (io.ReadCloser, error) {
	if err := key.check(); err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, fmt.Errorf("open %s: negative offset %d", key, offset)
	}
	var byteRange string
	if offset > 0 {
		byteRange = fmt.Sprintf("bytes=%d-", offset)
	}
	body, contentRange, err := r.get(ctx, r.name(key), byteRange)
	switch {
	case r.bucket.status(err) == http.StatusRequestedRangeNotSatisfiable:
		return http.NoBody, nil
	case err != nil:
		return nil, fmt.Errorf("open %s: %w", key, r.classify(ctx, key, err))
	case offset > 0 && !strings.HasPrefix(contentRange, fmt.Sprintf("bytes %d-", offset)):
		body.Close()
		return nil, fmt.Errorf("open %s: the server ignored the range %s", key, byteRange)
	}
	return body, nil
}

// openTimeout bounds the wait for an object to begin, over all attempts. A client of ours
// is waiting for its own headers meanwhile, and a Fleet server waits 60 s.
const openTimeout = 20 * time.Second

// get is the bucket's, under openTimeout. The body has no deadline.
func (r *remote) get(ctx context.Context, name, byteRange string) (io.ReadCloser, string, error) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(openTimeout, cancel)
	body, contentRange, err := r.bucket.get(ctx, name, byteRange)
	if !timer.Stop() && err != nil {
		err = fmt.Errorf("the server did not answer within %s", openTimeout)
	}
	if err != nil {
		cancel()
		return nil, "", err
	}
	return cancellingBody{body, cancel}, contentRange, nil
}

type cancellingBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancellingBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

func (r *remote) Stat(ctx context.Context, key Key) (Object, error) {
	if err := key.check(); err != nil {
		return Object{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, statTimeout)
	defer cancel()
	object, err := r.bucket.head(ctx, r.name(key))
	if err != nil {
		return Object{}, fmt.Errorf("stat %s: %w", key, r.classify(ctx, key, err))
	}
	object.Key = key
	return object, nil
}

// classify turns a 404 into ErrNotFound, provided the bucket can be listed: a
// missing bucket and a proxy that has lost its route answer 404 too.
func (r *remote) classify(ctx context.Context, key Key, err error) error {
	if r.bucket.status(err) != http.StatusNotFound {
		return err
	}
	if _, _, err := r.bucket.list(ctx, r.name(key), ""); err != nil {
		return fmt.Errorf("bucket is unavailable: %w", err)
	}
	return ErrNotFound
}

func (r *remote) Delete(ctx context.Context, key Key) error {
	if err := key.check(); err != nil {
		return err
	}
	// Uploads go first, so that none can finish after the object is removed.
	// The object goes even if they cannot.
	abortErr := abortUploads(ctx, r.bucket, r.name(key))
	err := r.classify(ctx, key, r.bucket.remove(ctx, r.name(key)))
	if err == nil || errors.Is(err, ErrNotFound) {
		err = abortErr
	}
	if err != nil {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	return nil
}

func (r *remote) List(ctx context.Context) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for token := ""; ; {
			page, next, err := r.bucket.list(ctx, r.prefix+blobFolder+"/", token)
			if err != nil {
				yield(Object{}, fmt.Errorf("list objects: %w", err))
				return
			}
			for _, object := range page {
				object.Key = Key(strings.TrimPrefix(string(object.Key), r.prefix))
				// Consoles and gateways mark folders with a trailing slash.
				if !strings.HasSuffix(string(object.Key), "/") && !yield(object, nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}
