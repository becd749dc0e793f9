package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"github.com/larder-cache/larder/server"
)

// fromEnvironment is the annotation of a flag that can also be set as LARDER_<FLAG>.
const fromEnvironment = "environment"

// settings are the flags that every command takes.
type settings struct {
	server string
	token  string
	json   bool

	// serviceFlags fill in the fields below, which describe a service in this process.
	serviceFlags *pflag.FlagSet
	config       server.Config
	logLevel     string
	logFormat    string
}

func (s *settings) register(flags *pflag.FlagSet) {
	flags.StringVar(&s.server, "server", "", "`URL` of the service to use (default: work on the data folder)")
	flags.StringVar(&s.token, "token", "", "`TOKEN` for --server")

	f, c := pflag.NewFlagSet("service", pflag.ContinueOnError), &s.config
	f.StringVar(&c.DataDir, "data", "", "the data folder, `DIR` (default: larder in the user's data folder)")
	f.StringVar(&c.Database, "database", "", "postgres:// `URL` of the catalog (default: SQLite in the data folder)")
	f.StringVar(&c.Storage, "storage", "", "file://, s3:// or minio:// `URL` of the store (default: in the data folder)")
	f.StringVar(&c.PublicURL, "public-url", "", "base `URL` of download links (default: the host that a request names)")
	f.StringVar(&c.AdminToken, "admin-token", "", "`TOKEN` with every permission; turns authentication on")
	f.Var((*netsValue)(&c.AllowNets), "allow-net", "non-public addresses that downloads may reach (repeats)")
	f.StringVar(&c.OriginsFile, "origins", "", "YAML `FILE` of headers, passwords and CAs for origins")
	f.Var(words(&c.LinkKeys, "KEY"), "link-key", `signs links (repeats: the first signs, all verify; default "catalog", one kept there)`)
	f.StringVar(&c.TLSCertFile, "tls-cert", "", "PEM `FILE` of the certificate chain to serve HTTPS with")
	f.StringVar(&c.TLSKeyFile, "tls-key", "", "PEM `FILE` of that certificate's key")
	f.Var(positive(&c.MaxTempSize, "SIZE", parseSize), "max-temp-size", "space for the downloads and uploads under way (default: 4 times --max-blob-size)")
	f.Var(positive(&c.MaxBlobSize, "SIZE", parseSize), "max-blob-size", "largest blob taken in (default 50GiB)")
	f.Var(positive(&c.Grace, "DURATION", parseDuration), "grace", "how long a blob reported present is certain to stay (default 1h)")
	f.Var(positive(&c.KeepRevisions, "N", parseCount), "keep-revisions", "revisions kept of each set (default 10)")
	f.Var(positive(&c.Retain, "DURATION", parseDuration), "retain", "how long a blob that no set keeps may go unused (default 720h)")
	f.Var(positive(&c.MaxSize, "SIZE", parseSize), "max-size", "total size past which blobs that no set keeps go early (default: no limit)")
	f.Var(sizeOrOff(&c.DiskCacheSize), "disk-cache", `space for local copies of blobs read from S3, or "off" (default 10GiB)`)
	f.Var(positive(&c.IndexTTL, "DURATION", parseDuration), "index-ttl", "how long a mirror serves a chart index without asking its origin (default 1m)")
	f.Var(positive(&c.ScrubInterval, "DURATION", parseDuration), "scrub-interval", "how often each blob is hashed in the background (default 720h)")
	f.Var(positive(&c.DriftInterval, "DURATION", parseDuration), "drift-interval", "how often each pinned URL is checked for drift (default 24h)")
	f.Var(choice(&s.logLevel, "debug", "info", "warn", "error"), "log-level", "least level logged (default: info for serve, else error)")
	f.Var(choice(&s.logFormat, "text", "json"), "log-format", "form of the log (default text)")
	s.serviceFlags = f
	flags.AddFlagSet(f)
	allowEnvironment(flags)

	// Not from the environment: it would change the output under every script.
	flags.BoolVar(&s.json, "json", false, "print one JSON document on standard output")
}

// allowEnvironment marks the flags defined so far for [applyEnvironment].
func allowEnvironment(flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{fromEnvironment: nil} })
}

// applyEnvironment fills in the flags that the command line left out. It touches neither a flag's default,
// which --help prints, nor Changed, which still means "given on the command line".
func applyEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "LARDER_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := strings.TrimSpace(os.Getenv(name)) // A secret read from a file often ends in a newline.
		if _, allowed := f.Annotations[fromEnvironment]; !allowed || f.Changed || value == "" {
			return
		}
		if err := f.Value.Set(value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	})
	return errors.Join(errs...)
}

// serviceConfig describes the service to open in this process. It logs from level up, unless --log-level says otherwise.
func (a *app) serviceConfig(level slog.Level) (server.Config, error) {
	config := a.config
	if a.logLevel != "" {
		if err := level.UnmarshalText([]byte(a.logLevel)); err != nil {
			return config, err
		}
	}
	options := &slog.HandlerOptions{Level: level}
	config.Logger = slog.New(slog.NewTextHandler(a.stderr.w, options))
	if a.logFormat == "json" {
		config.Logger = slog.New(slog.NewJSONHandler(a.stderr.w, options))
	}
	if config.DataDir == "" {
		base, err := userDataDir()
		if err != nil {
			return config, fmt.Errorf("find the user's data folder: %w; name one with --data", err)
		}
		config.DataDir = filepath.Join(base, "larder")
	}
	return config, nil
}

// userDataDir avoids the folders that a system empties or roams: a blob may be the last copy of a file, and may be large.
func userDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
