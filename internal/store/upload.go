package store

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	minPartSize   = 16 << 20 // also the largest object sent in one request
	maxParts      = 10_000   // S3's limit
	parallelParts = 4
	abortTimeout  = 10 * time.Second
)

// payload is the body of one request. It is read straight from the file, so
// memory does not grow with its size, and it can seek, so it can be retried.
type payload struct {
	*io.SectionReader

	// md5 is the Content-MD5 header: the one check on the transfer that S3 and
	// its imitators share, with or without TLS.
	md5 string
}

func newPayload(src io.ReaderAt, offset, size int64) (payload, error) {
	hash := md5.New()
	if _, err := io.CopyN(hash, io.NewSectionReader(src, offset, size), size); errors.Is(err, io.EOF) {
		return payload{}, fmt.Errorf("file is shorter than %d bytes", offset+size)
	} else if err != nil {
		return payload{}, err
	}
	return payload{io.NewSectionReader(src, offset, size), base64.StdEncoding.EncodeToString(hash.Sum(nil))}, nil
}

// partSize returns a part size that fits an object into maxParts.
func partSize(size int64) int64 {
	return max(minPartSize, (size+maxParts-1)/maxParts)
}

// upload stores size bytes of src under name, in parts if they are many.
func upload(ctx context.Context, b bucket, name string, src io.ReaderAt, size int64) error {
	if size <= minPartSize {
		body, err := newPayload(src, 0, size)
		if err != nil {
			return err
		}
		return b.put(ctx, name, body)
	}
	id, err := b.startUpload(ctx, name)
	if err != nil {
		return err
	}
	if err := uploadParts(ctx, b, name, id, src, size); err != nil {
		// Parts are billed until aborted, and ctx may be why they failed.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		return errors.Join(err, abortUpload(ctx, b, name, id))
	}
	return nil
}

func uploadParts(ctx context.Context, b bucket, name, id string, src io.ReaderAt, size int64) error {
	step := partSize(size)
	etags := make([]string, (size+step-1)/step)
	group, partCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	for i := range etags {
		group.Go(func() error {
			if err := partCtx.Err(); err != nil {
				return err
			}
			offset := int64(i) * step
			body, err := newPayload(src, offset, min(step, size-offset))
			if err != nil {
				return err
			}
			etags[i], err = b.putPart(partCtx, name, id, i+1, body)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return confirm(ctx, b, name, size, b.finishUpload(ctx, name, id, etags))
}

// confirm lets the object say whether an upload was completed, since the reply may be wrong either way. S3 sends
// its 200 before it has an outcome, and the AWS SDK takes one that ends in mere white space for a success.
// A completion that is sent again, its first reply being lost, can find the upload gone. No name is used twice,
// so an object of the right size is this upload's.
func confirm(ctx context.Context, b bucket, name string, size int64, finishErr error) error {
	object, err := b.head(ctx, name)
	switch {
	case err == nil && object.Size == size:
		return nil
	case finishErr != nil:
		return finishErr
	case err != nil:
		return fmt.Errorf("confirm the upload: %w", err)
	}
	return fmt.Errorf("confirm the upload: the object has %d of %d bytes", object.Size, size)
}

// abortUploads discards every unfinished upload of name.
func abortUploads(ctx context.Context, b bucket, name string) error {
	ids, err := b.uploads(ctx, name)
	if err != nil {
		return fmt.Errorf("list unfinished uploads: %w", err)
	}
	for _, id := range ids {
		if err := abortUpload(ctx, b, name, id); err != nil {
			return err
		}
	}
	return nil
}

func abortUpload(ctx context.Context, b bucket, name, id string) error {
	if err := b.abortUpload(ctx, name, id); err != nil && b.status(err) != http.StatusNotFound {
		return fmt.Errorf("abort unfinished upload: %w", err)
	}
	return nil
}
