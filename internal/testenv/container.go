package testenv

import (
	"context"
	"crypto/tls"
	"fmt"
	"path/filepath"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/minio"
	"github.com/testcontainers/testcontainers-go/modules/postgres"
	"github.com/testcontainers/testcontainers-go/wait"
)

const (
	postgresImage = "postgres:17-alpine"
	minioImage    = "minio/minio:RELEASE.2025-09-07T16-13-09Z"
	pullTimeout   = 5 * time.Minute
)

// inContainer stands in for a missing program, and returns the address that
// run gives. Without Docker the program is still missing.
func inContainer(missing error, run func(context.Context) (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), pullTimeout)
	defer cancel()
	if !hasDocker(ctx) {
		return "", fmt.Errorf("%w, and Docker is not running", missing)
	}
	return run(ctx)
}

func hasDocker(ctx context.Context) bool {
	defer func() { _ = recover() }() // testcontainers panics when it finds no Docker host
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return false
	}
	defer provider.Close()
	return provider.Health(ctx) == nil
}

func postgresContainer(ctx context.Context, settings []string) (string, error) {
	container, err := postgres.Run(ctx, postgresImage,
		postgres.WithPassword(postgresPassword),
		postgres.BasicWaitStrategies(),
		testcontainers.WithCmdArgs(settings...))
	removeAtExit(container)
	if err != nil {
		return "", err
	}
	return container.PortEndpoint(ctx, "5432/tcp", "")
}

// minioContainer serves TLS if it is given a certificate, whose key lies beside it.
func minioContainer(ctx context.Context, certificate string, client *tls.Config) (string, error) {
	ready := wait.ForHTTP("/minio/health/cluster").WithPort("9000/tcp")
	options := []testcontainers.ContainerCustomizer{minio.WithUsername(accessKey), minio.WithPassword(secretKey)}
	if certificate != "" {
		ready = ready.WithTLS(true, client)
		for _, name := range []string{CertificateFile, PrivateKeyFile} {
			options = append(options, testcontainers.WithFiles(testcontainers.ContainerFile{
				HostFilePath:      filepath.Join(filepath.Dir(certificate), name),
				ContainerFilePath: "/certs/" + name,
				FileMode:          0o644,
			}))
		}
		options = append(options, testcontainers.WithCmdArgs("--certs-dir", "/certs"))
	}
	container, err := minio.Run(ctx, minioImage, append(options, testcontainers.WithWaitStrategy(ready))...)
	removeAtExit(container)
	if err != nil {
		return "", err
	}
	return container.ConnectionString(ctx)
}

func removeAtExit(container testcontainers.Container) {
	// What this misses, testcontainers' reaper removes.
	atExit(func() { _ = testcontainers.TerminateContainer(container) })
}
