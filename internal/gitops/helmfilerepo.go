package gitops

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/yamlfile"
)

const ociScheme = "oci://"

// Repository is a chart repository as a helmfile tree names it.
type Repository struct {
	// Alias is empty for one that only a local chart names, by its URL.
	Alias string
	// Written is the URL as the tree spells it, which is what helm matches and lock files keep. It may hold a password.
	Written string
	// URL is the repository's identity, with no password in it.
	URL string
	// Obstacle says why no cache can hold its charts, and is empty if one can.
	Obstacle string
	At       yamlfile.Position
	// Settings and Switches are the rest of its entry, for helmfile alone: passwords are among them.
	Settings map[string]string
	Switches map[string]bool
}

// OCI reports whether the repository is a registry, which has no index.
func (r Repository) OCI() bool { return strings.HasPrefix(r.URL, ociScheme) }

var (
	userInfo = regexp.MustCompile(`(://)[^/?#]*@`)
	// A git address may carry a key in its query.
	secretParameter = regexp.MustCompile(`(?i)([?&][\w-]*(?:key|token|secret|password|signature)[\w-]*=)[^&]*`)
)

// withoutSecrets makes an address fit to be shown.
func withoutSecrets(address string) string {
	return secretParameter.ReplaceAllString(userInfo.ReplaceAllString(address, "$1"), "${1}…")
}

func newRepository(alias, written string, at yamlfile.Position) Repository {
	r := Repository{Alias: alias, Written: written, URL: withoutSecrets(written), At: at}
	switch scheme, _, _ := strings.Cut(strings.ToLower(written), "://"); {
	case strings.HasPrefix(scheme, "git+"):
		r.Obstacle = "helm-git packs its charts on this machine"
	case scheme != "http" && scheme != "https" && scheme != "oci":
		r.Obstacle = "only http, https and oci repositories can be cached"
	case secretParameter.MatchString(written):
		r.Obstacle = "its URL has a secret in the query"
	default:
		if url, err := chartindex.RepoURL(r.URL); err != nil {
			r.Obstacle = err.Error()
		} else {
			r.URL = url
		}
	}
	return r
}

func readRepository(s *state, item yamlfile.Node) Repository {
	fields, _ := item.Mapping()
	written := textOf(fields, "url")
	if fields.Get("oci").Bool() && !strings.HasPrefix(written, ociScheme) {
		written = ociScheme + written
	}
	r := newRepository(textOf(fields, "name"), written, s.at(item))
	r.Settings, r.Switches = map[string]string{}, map[string]bool{}
	for _, key := range []string{"name", "url", "username", "password", "managed", "registryConfig", "caFile", "certFile", "keyFile", "keyring"} {
		text, _ := fields.Get(key).Text()
		if text == "" {
			continue
		}
		if strings.HasSuffix(key, "File") && !isRemote(text) {
			if absolute, err := filepath.Abs(beside(s.path, text)); err == nil {
				text = absolute
			}
		}
		r.Settings[key] = text
	}
	for _, key := range []string{"oci", "passCredentials", "skipTLSVerify", "plainHttp", "verify"} {
		if fields.Get(key).Bool() {
			r.Switches[key] = true
		}
	}
	if r.Settings["managed"] != "" {
		r.Obstacle = "it is a managed repository"
	}
	return r
}
