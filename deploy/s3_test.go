//go:build linux

package deploy

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/store"
	"github.com/larder-cache/larder/internal/testenv"
)

type policy struct {
	Version   string
	Statement []struct {
		Sid, Effect, Resource string
		Action                []string
	}
}

func readPolicy(t *testing.T, bucket string) (p policy) {
	t.Helper()
	check(t, json.Unmarshal([]byte(strings.ReplaceAll(read(t, "s3/policy.json"), "BUCKET", bucket)), &p))
	return p
}

func TestPolicyIsEnough(t *testing.T) {
	const inParts = 17 << 20
	for name, url := range map[string]func(testenv.Bucket) string{"s3": testenv.Bucket.S3URL, "minio": testenv.Bucket.MinIOURL} {
		t.Run(name, func(t *testing.T) {
			bucket := testenv.MinIO(t)
			check(t, useStore(t, bucket, url(bucket), readPolicy(t, bucket.Name), inParts))
		})
	}
}

func TestPolicyHasNoActionToSpare(t *testing.T) {
	for i, statement := range readPolicy(t, "").Statement {
		for j, action := range statement.Action {
			t.Run(statement.Sid+"/"+action, func(t *testing.T) {
				bucket := testenv.MinIO(t)
				p := readPolicy(t, bucket.Name)
				p.Statement[i].Action = slices.Delete(p.Statement[i].Action, j, j+1)
				if err := useStore(t, bucket, bucket.S3URL(), p, 1); err == nil || !strings.Contains(err.Error(), "StatusCode: 403") {
					t.Errorf("without the action, got %v, want a 403", err)
				}
			})
		}
	}
}

// useStore does all that a service does with a store, in a session that p confines, and returns what failed.
func useStore(t *testing.T, bucket testenv.Bucket, url string, p policy, size int64) error {
	t.Helper()
	ctx, abandoned := t.Context(), store.NewKey(digest.Digest{1})
	owner, err := minio.NewCore(bucket.Endpoint, &minio.Options{Creds: credentials.NewEnvAWS()})
	check(t, err)
	_, err = owner.NewMultipartUpload(ctx, bucket.Name, string(abandoned), minio.PutObjectOptions{})
	check(t, err)
	file, err := os.Open(write(t, string(make([]byte, size))))
	check(t, err)
	defer file.Close()

	confine(t, bucket, p)
	s, err := store.Open(ctx, url)
	check(t, err)
	var errs []error
	blob := store.NewKey(digest.Digest{2})
	for key, size := range map[store.Key]int64{store.IDKey: 1, blob: size} {
		if _, err := s.Stat(ctx, key); !errors.Is(err, store.ErrNotFound) {
			errs = append(errs, errors.New("an absent object was not found absent"), err)
		}
		errs = append(errs, s.Put(ctx, key, file, size))
		body, err := s.Open(ctx, key, 0)
		if err == nil {
			_, err = io.Copy(io.Discard, body)
			body.Close()
		}
		errs = append(errs, err)
	}
	for _, err := range s.List(ctx) {
		errs = append(errs, err)
	}
	return errors.Join(append(errs, s.Delete(ctx, blob), s.Delete(ctx, abandoned))...)
}

// confine replaces the owner's credentials in the environment with those of a session under p.
func confine(t *testing.T, bucket testenv.Bucket, p policy) {
	t.Helper()
	text, err := json.Marshal(p)
	check(t, err)
	role, err := credentials.NewSTSAssumeRole("http://"+bucket.Endpoint, credentials.STSAssumeRoleOptions{
		AccessKey: os.Getenv("AWS_ACCESS_KEY_ID"), SecretKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), Policy: string(text),
	})
	check(t, err)
	session, err := role.GetWithContext(nil)
	check(t, err)
	t.Setenv("AWS_ACCESS_KEY_ID", session.AccessKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", session.SecretAccessKey)
	t.Setenv("AWS_SESSION_TOKEN", session.SessionToken)
}

func TestLifecycleRuleCoversBlobsAndExpiresNone(t *testing.T) {
	t.Parallel()
	var configuration types.BucketLifecycleConfiguration // The AWS command line takes the SDK's own names.
	decoder := json.NewDecoder(strings.NewReader(read(t, "s3/lifecycle.json")))
	decoder.DisallowUnknownFields()
	check(t, decoder.Decode(&configuration))
	if len(configuration.Rules) != 1 {
		t.Fatalf("got %d rules, want 1", len(configuration.Rules))
	}
	rule := configuration.Rules[0]
	if key := store.NewKey(digest.Digest{}); !strings.HasPrefix(string(key), *rule.Filter.Prefix) || rule.AbortIncompleteMultipartUpload == nil {
		t.Errorf("the rule would not abort an upload of %s", key)
	}
	if rule.Expiration.Days != nil || rule.Expiration.Date != nil || len(rule.Transitions) > 0 {
		t.Error("the rule would take away current objects")
	}
}
