package testenv

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	accessKey = "larder-test"
	secretKey = "larder-test-secret"
	region    = "us-east-1"
)

// Bucket is a bucket on a MinIO server. [Main] puts its credentials in the
// environment.
type Bucket struct {
	Endpoint string // host:port
	Name     string
	CAFile   string // the server's certificate; empty for plain HTTP
}

// S3URL returns the storage URL that reaches b through aws-sdk-go-v2.
func (b Bucket) S3URL() string {
	if b.CAFile != "" {
		return fmt.Sprintf("s3://%s?endpoint=https://%s&ca=%s", b.Name, b.Endpoint, url.QueryEscape(b.CAFile))
	}
	return fmt.Sprintf("s3://%s?endpoint=http://%s", b.Name, b.Endpoint)
}

// MinIOURL returns the storage URL that reaches b through minio-go.
func (b Bucket) MinIOURL() string {
	if b.CAFile != "" {
		return fmt.Sprintf("minio://%s/%s?ca=%s", b.Endpoint, b.Name, url.QueryEscape(b.CAFile))
	}
	return fmt.Sprintf("minio://%s/%s?tls=false", b.Endpoint, b.Name)
}

// MinIO returns an empty bucket served over plain HTTP.
func MinIO(t testing.TB) Bucket {
	t.Helper()
	return newBucket(t, plainMinIO)
}

// MinIOTLS returns an empty bucket served over TLS, where S3 clients frame
// their uploads differently.
func MinIOTLS(t testing.TB) Bucket {
	t.Helper()
	return newBucket(t, secureMinIO)
}

type minioServer struct {
	client *minio.Client
	caFile string
}

var (
	plainMinIO  = sync.OnceValues(func() (minioServer, error) { return startMinIO(false) })
	secureMinIO = sync.OnceValues(func() (minioServer, error) { return startMinIO(true) })
)

func newBucket(t testing.TB, start func() (minioServer, error)) Bucket {
	t.Helper()
	server, err := start()
	need(t, err)
	name := "test-" + strings.ToLower(rand.Text())
	need(t, server.client.MakeBucket(t.Context(), name, minio.MakeBucketOptions{}))
	return Bucket{Endpoint: server.client.EndpointURL().Host, Name: name, CAFile: server.caFile}
}

// setCredentials also hides the developer's own AWS account from the tests.
func setCredentials() error {
	var errs []error
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID":           accessKey,
		"AWS_SECRET_ACCESS_KEY":       secretKey,
		"AWS_REGION":                  region,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		errs = append(errs, os.Setenv(name, value))
	}
	return errors.Join(errs...)
}

func startMinIO(secure bool) (minioServer, error) {
	dir, err := scratchFolder("minio")
	if err != nil {
		return minioServer{}, err
	}
	var server minioServer
	certs, scheme, transport := filepath.Join(dir, "certs"), "http", new(http.Transport)
	if secure {
		roots, err := WriteCertificate(certs)
		if err != nil {
			return minioServer{}, err
		}
		scheme, server.caFile = "https", filepath.Join(certs, CertificateFile)
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	ready := func(ctx context.Context, address string) error {
		return probe(ctx, transport, scheme+"://"+address+"/minio/health/cluster")
	}

	var address string
	if program, missing := findProgram("minio"); missing != nil {
		address, err = inContainer(missing, func(ctx context.Context) (string, error) {
			return minioContainer(ctx, server.caFile, transport.TLSClientConfig)
		})
	} else {
		address, err = daemon{
			command: func(address string) *exec.Cmd {
				cmd := exec.Command(program, "server", filepath.Join(dir, "data"), "--address", address, "--certs-dir", certs, "--quiet")
				cmd.Env = append(os.Environ(), "MINIO_UPDATE=off", "MINIO_BROWSER=off",
					"MINIO_ROOT_USER="+accessKey, "MINIO_ROOT_PASSWORD="+secretKey)
				return cmd
			},
			ready: ready,
			stop:  syscall.SIGKILL,
		}.start()
	}
	if err != nil {
		return minioServer{}, err
	}
	server.client, err = minio.New(address, &minio.Options{
		Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Secure: secure, Region: region, Transport: transport,
	})
	return server, err
}

// probe succeeds if target answers 200.
func probe(ctx context.Context, transport http.RoundTripper, target string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, http.NoBody)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", target, response.Status)
	}
	return nil
}
