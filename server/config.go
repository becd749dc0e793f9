package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"time"
)

// Config describes a service. Only DataDir is required; a zero field takes the default that its comment gives.
type Config struct {
	// DataDir holds temporary files and, unless Database and Storage say otherwise, the catalog and the blobs.
	// Several processes may share it.
	DataDir string
	// Database is a postgres:// URL. Default: SQLite in DataDir.
	Database string
	// Storage is a file://, s3:// or minio:// URL. Default: a folder in DataDir.
	Storage string

	// PublicURL is the base of every download_url. Default: the host that the request named.
	PublicURL string
	// AdminToken has every permission, and turns authentication on.
	AdminToken string
	// AllowNets are the non-public addresses that downloads may reach. Default: none.
	AllowNets []netip.Prefix

	// MaxBlobSize is the length in bytes of the largest blob taken in. Default: 50 GiB.
	MaxBlobSize int64
	// Grace is how long a blob reported present is certain to stay. Default: an hour.
	Grace time.Duration
	// KeepRevisions is how many revisions of each set are kept, and keep their blobs. Default: 10.
	KeepRevisions int

	// Logger receives the service's log. Default: [slog.Default].
	Logger *slog.Logger
}

// complete checks c and fills in its defaults.
func (c Config) complete() (Config, error) {
	if c.DataDir == "" {
		return c, errors.New("no data folder is given")
	}
	var err error
	if c.DataDir, err = filepath.Abs(c.DataDir); err != nil {
		return c, fmt.Errorf("find the data folder: %w", err)
	}
	if c.PublicURL != "" {
		u, err := url.Parse(c.PublicURL)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
			return c, errors.New("--public-url must look like https://host[:port][/path]")
		}
		c.PublicURL = strings.TrimRight(u.String(), "/")
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c, errors.Join(
		orDefault(&c.MaxBlobSize, 50<<30, "--max-blob-size"),
		orDefault(&c.Grace, time.Hour, "--grace"),
		orDefault(&c.KeepRevisions, 10, "--keep-revisions"),
	)
}

func orDefault[N ~int | ~int64](value *N, fallback N, flag string) error {
	if *value < 0 {
		return fmt.Errorf("%s must not be negative", flag)
	}
	*value = cmp.Or(*value, fallback)
	return nil
}
