package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// s3Bucket is a bucket reached through aws-sdk-go-v2.
type s3Bucket struct {
	client *s3.Client
	bucket *string
}

// unsignedPayload saves a pass over each body; its signed Content-MD5 covers it.
var unsignedPayload = s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

func openS3(ctx context.Context, u *url.URL) (Store, error) {
	query, err := parameters(u, "region", "endpoint", "ca")
	if err != nil {
		return nil, err
	}
	if u.Host == "" || u.Port() != "" {
		return nil, errors.New("s3:// is followed by a bucket; name a server as in s3://bucket?endpoint=https://host:port")
	}
	prefix, err := keyPrefix(u.Path)
	if err != nil {
		return nil, err
	}
	endpoint := query.Get("endpoint")
	if query.Has("endpoint") && !validEndpoint(endpoint) {
		return nil, errors.New("endpoint must be an http:// or https:// URL without credentials")
	}
	transport, err := newTransport(query.Get("ca"), maxSilence)
	if err != nil {
		return nil, err
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(query.Get("region")))
	if err != nil {
		return nil, fmt.Errorf("load AWS configuration: %w", err)
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if o.BaseEndpoint != nil {
			o.UsePathStyle = true
			if o.Region == "" {
				o.Region = "us-east-1"
			}
		}
		o.HTTPClient = &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = attempts
			o.MaxBackoff = time.Second
		})
		// The SDK's own checksums travel as trailers, which many S3-compatible
		// servers refuse or store as part of the object.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if client.Options().Region == "" {
		return nil, errors.New("no region; add ?region=… or set AWS_REGION")
	}
	return &remote{bucket: s3Bucket{client, &u.Host}, prefix: prefix}, nil
}

func validEndpoint(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
}

// optional returns nil for the empty string, which the SDK would otherwise send.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func (b s3Bucket) put(ctx context.Context, name string, body payload) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: b.bucket, Key: &name,
		Body: body, ContentLength: new(body.Size()), ContentMD5: &body.md5,
	}, unsignedPayload)
	return err
}

func (b s3Bucket) get(ctx context.Context, name, byteRange string) (io.ReadCloser, string, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.bucket, Key: &name, Range: optional(byteRange)})
	if err != nil {
		return nil, "", err
	}
	return out.Body, aws.ToString(out.ContentRange), nil
}

func (b s3Bucket) head(ctx context.Context, name string) (Object, error) {
	out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.bucket, Key: &name})
	if err != nil {
		return Object{}, err
	}
	if out.ContentLength == nil {
		return Object{}, errors.New("the server gave no Content-Length")
	}
	return Object{Size: *out.ContentLength, Modified: aws.ToTime(out.LastModified)}, nil
}

func (b s3Bucket) remove(ctx context.Context, name string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.bucket, Key: &name})
	return err
}

func (b s3Bucket) list(ctx context.Context, prefix, token string) ([]Object, string, error) {
	out, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket: b.bucket, Prefix: &prefix, ContinuationToken: optional(token),
	})
	if err != nil {
		return nil, "", err
	}
	if aws.ToBool(out.IsTruncated) && aws.ToString(out.NextContinuationToken) == "" {
		return nil, "", errors.New("the server cut the list short and gave no token for the rest; it must support ListObjectsV2")
	}
	page := make([]Object, len(out.Contents))
	for i, o := range out.Contents {
		page[i] = Object{Key: Key(aws.ToString(o.Key)), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)}
	}
	return page, aws.ToString(out.NextContinuationToken), nil
}

func (b s3Bucket) startUpload(ctx context.Context, name string) (string, error) {
	out, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: b.bucket, Key: &name})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.UploadId), nil
}

func (b s3Bucket) putPart(ctx context.Context, name, id string, number int, body payload) (string, error) {
	out, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: b.bucket, Key: &name, UploadId: &id, PartNumber: new(int32(number)),
		Body: body, ContentLength: new(body.Size()), ContentMD5: &body.md5,
	}, unsignedPayload)
	if err != nil {
		return "", err
	}
	return aws.ToString(out.ETag), nil
}

func (b s3Bucket) finishUpload(ctx context.Context, name, id string, etags []string) error {
	parts := make([]types.CompletedPart, len(etags))
	for i, etag := range etags {
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &etag}
	}
	_, err := b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: b.bucket, Key: &name, UploadId: &id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}

func (b s3Bucket) abortUpload(ctx context.Context, name, id string) error {
	_, err := b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: b.bucket, Key: &name, UploadId: &id})
	return err
}

func (b s3Bucket) uploads(ctx context.Context, name string) ([]string, error) {
	out, err := b.client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: b.bucket, Prefix: &name})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, upload := range out.Uploads {
		if aws.ToString(upload.Key) == name {
			ids = append(ids, aws.ToString(upload.UploadId))
		}
	}
	return ids, nil
}

func (s3Bucket) status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}
