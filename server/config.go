package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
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
	// OriginsFile names a YAML file of headers, passwords and CAs for origins. Default: none.
	OriginsFile string
	// LinkKeys sign links: the first signs, and all verify. The word "catalog" stands for a random key
	// that the catalog keeps, and is the default.
	LinkKeys []string
	// MetricsAddress is a TCP address on which Serve also answers /metrics, in plain HTTP and with no token. Default: none.
	MetricsAddress string
	// TLSCertFile and TLSKeyFile make Serve speak HTTPS. They are read again when they change.
	TLSCertFile, TLSKeyFile string

	// MaxBlobSize is the length in bytes of the largest blob taken in. Default: 50 GiB.
	MaxBlobSize int64
	// MaxTempSize is how many bytes the downloads and uploads under way may hold together. Default: 4 × MaxBlobSize.
	MaxTempSize int64
	// Grace is how long a blob reported present is certain to stay. Default: an hour.
	Grace time.Duration
	// KeepRevisions is how many revisions of each set are kept, and keep their blobs. Default: 10.
	KeepRevisions int
	// Retain is how long a blob that no set keeps may go unused before it is collected. Default: 30 days.
	Retain time.Duration
	// MaxSize is the total length of blobs past which those that no set keeps go early. Default: no limit.
	MaxSize int64
	// DiskCacheSize bounds the copies, in DataDir, of blobs read from remote storage. Negative: none. Default: 10 GiB.
	DiskCacheSize int64
	// IndexTTL is how long a mirror serves a chart index without asking its origin. Default: a minute.
	IndexTTL time.Duration
	// ScrubInterval is how often each blob is hashed in the background. Default: 30 days.
	ScrubInterval time.Duration
	// DriftInterval is how often each pinned URL is asked whether it still serves its hash. Default: a day.
	DriftInterval time.Duration

	// Adopt pairs the catalog with the storage even if either belongs to another. It is for `larder check --adopt`.
	Adopt bool

	// Logger receives the service's log. Default: [slog.Default].
	Logger *slog.Logger
}

const minLinkKey = 16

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
	if (c.TLSCertFile == "") != (c.TLSKeyFile == "") {
		return c, errors.New("--tls-cert and --tls-key go together")
	}
	if slices.ContainsFunc(c.LinkKeys, func(key string) bool { return key != catalogKey && len(key) < minLinkKey }) {
		return c, fmt.Errorf("a --link-key must have at least %d characters, since any link lets its holder test guesses; try: openssl rand -hex 32", minLinkKey)
	}
	if len(c.LinkKeys) == 0 {
		c.LinkKeys = []string{catalogKey}
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.DiskCacheSize = cmp.Or(c.DiskCacheSize, 10<<30)
	err = errors.Join(
		orDefault(&c.MaxBlobSize, 50<<30, "--max-blob-size"),
		orDefault(&c.MaxTempSize, 4*min(c.MaxBlobSize, math.MaxInt64/4), "--max-temp-size"),
		orDefault(&c.Grace, time.Hour, "--grace"),
		orDefault(&c.KeepRevisions, 10, "--keep-revisions"),
		orDefault(&c.Retain, 30*24*time.Hour, "--retain"),
		orDefault(&c.MaxSize, 0, "--max-size"),
		orDefault(&c.IndexTTL, time.Minute, "--index-ttl"),
		orDefault(&c.ScrubInterval, 30*24*time.Hour, "--scrub-interval"),
		orDefault(&c.DriftInterval, 24*time.Hour, "--drift-interval"),
	)
	return c, err
}

func orDefault[N ~int | ~int64](value *N, fallback N, flag string) error {
	if *value < 0 {
		return fmt.Errorf("%s must not be negative", flag)
	}
	*value = cmp.Or(*value, fallback)
	return nil
}
