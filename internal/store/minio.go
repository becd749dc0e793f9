package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// minioBucket is a bucket reached through minio-go.
type minioBucket struct {
	core   *minio.Core
	bucket string
}

func openMinIO(u *url.URL) (Store, error) {
	query, err := parameters(u, "tls", "region", "ca")
	if err != nil {
		return nil, err
	}
	name, path, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	if u.Host == "" || name == "" {
		return nil, errors.New("minio:// needs a server and a bucket, as in minio://host:port/bucket")
	}
	prefix, err := keyPrefix(path)
	if err != nil {
		return nil, err
	}
	secure, err := strconv.ParseBool(cmp.Or(query.Get("tls"), "true"))
	if err != nil {
		return nil, errors.New("tls must be true or false")
	}
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, errors.New("minio:// needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment")
	}
	transport, err := newTransport(query.Get("ca"), maxSilence)
	if err != nil {
		return nil, err
	}
	core, err := minio.NewCore(u.Host, &minio.Options{
		Creds:      credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")),
		Secure:     secure,
		Region:     cmp.Or(query.Get("region"), os.Getenv("AWS_REGION")),
		Transport:  transport,
		MaxRetries: attempts,
	})
	if err != nil {
		return nil, err
	}
	return &remote{bucket: minioBucket{core, name}, prefix: prefix}, nil
}

func (b minioBucket) put(ctx context.Context, name string, body payload) error {
	_, err := b.core.PutObject(ctx, b.bucket, name, body, body.Size(), body.md5, "",
		minio.PutObjectOptions{DisableContentSha256: true})
	return err
}

func (b minioBucket) get(ctx context.Context, name, byteRange string) (io.ReadCloser, string, error) {
	var options minio.GetObjectOptions
	if byteRange != "" {
		options.Set("Range", byteRange)
	}
	body, _, header, err := b.core.GetObject(ctx, b.bucket, name, options)
	return body, header.Get("Content-Range"), err
}

func (b minioBucket) head(ctx context.Context, name string) (Object, error) {
	info, err := b.core.StatObject(ctx, b.bucket, name, minio.StatObjectOptions{})
	if err != nil {
		return Object{}, err
	}
	if info.Size < 0 {
		return Object{}, errors.New("the server gave no Content-Length")
	}
	return Object{Size: info.Size, Modified: info.LastModified}, nil
}

func (b minioBucket) remove(ctx context.Context, name string) error {
	return b.core.RemoveObject(ctx, b.bucket, name, minio.RemoveObjectOptions{})
}

// list goes through the client's iterator, because Core's call for one page
// takes no context. The token is the last name of the page before.
func (b minioBucket) list(ctx context.Context, prefix, token string) ([]Object, string, error) {
	const pageSize = 1000
	var page []Object
	options := minio.ListObjectsOptions{Prefix: prefix, StartAfter: token, Recursive: true, MaxKeys: pageSize}
	for info := range b.core.ListObjectsIter(ctx, b.bucket, options) {
		if info.Err != nil {
			return nil, "", info.Err
		}
		page = append(page, Object{Key: Key(info.Key), Size: info.Size, Modified: info.LastModified})
		if len(page) == pageSize {
			return page, info.Key, nil
		}
	}
	return page, "", ctx.Err() // the iterator ends silently when ctx does
}

func (b minioBucket) startUpload(ctx context.Context, name string) (string, error) {
	return b.core.NewMultipartUpload(ctx, b.bucket, name, minio.PutObjectOptions{})
}

func (b minioBucket) putPart(ctx context.Context, name, id string, number int, body payload) (string, error) {
	part, err := b.core.PutObjectPart(ctx, b.bucket, name, id, number, body, body.Size(),
		minio.PutObjectPartOptions{Md5Base64: body.md5, DisableContentSha256: true})
	return part.ETag, err
}

func (b minioBucket) finishUpload(ctx context.Context, name, id string, etags []string) error {
	parts := make([]minio.CompletePart, len(etags))
	for i, etag := range etags {
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	_, err := b.core.CompleteMultipartUpload(ctx, b.bucket, name, id, parts, minio.PutObjectOptions{})
	return err
}

func (b minioBucket) abortUpload(ctx context.Context, name, id string) error {
	err := b.core.AbortMultipartUpload(ctx, b.bucket, name, id)
	if minio.ToErrorResponse(err).Code == minio.NoSuchUpload {
		return nil // minio-go drops the status of this one error
	}
	return err
}

func (b minioBucket) uploads(ctx context.Context, name string) ([]string, error) {
	result, err := b.core.ListMultipartUploads(ctx, b.bucket, name, "", "", "", 1000)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, upload := range result.Uploads {
		if upload.Key == name {
			ids = append(ids, upload.UploadID)
		}
	}
	return ids, nil
}

func (minioBucket) status(err error) int {
	return minio.ToErrorResponse(err).StatusCode
}
