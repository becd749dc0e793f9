package fetch

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// managedHeaders are those that a download sets itself, or that would change how its bytes are framed.
var managedHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Length", "Expect", "Host", "If-Match", "If-Modified-Since",
	"If-None-Match", "If-Range", "If-Unmodified-Since", "Keep-Alive", "Proxy-Authorization",
	"Proxy-Connection", "Range", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// LoadOrigins reads an origins file, filling in each ${VAR} from the environment.
// Its error gives every fault with its file and line, and never a credential.
func LoadOrigins(path string) (*Origins, error) {
	file, err := yamlfile.Read(path)
	if err != nil {
		return nil, withoutValues(err)
	}
	return readOrigins(file, filepath.Dir(path))
}

func readOrigins(file *yamlfile.File, dir string) (*Origins, error) {
	origins := &Origins{}
	top, _ := file.Root().Mapping()
	top.Only("origins")
	lines := map[string]int{}
	for _, item := range top.Get("origins").Items() {
		entry := readEntry(item, dir)
		if entry.match.IsZero() {
			continue
		}
		key := fmt.Sprintf("%s %s %q", entry.match.scheme, entry.match.host, entry.segments)
		if first, seen := lines[key]; seen {
			item.Faultf("%s is matched twice; the first is on line %d", entry.match, first)
		}
		lines[key] = item.Position().Line
		origins.entries = append(origins.entries, entry)
	}
	if err := file.Err(); err != nil {
		return nil, withoutValues(err)
	}
	return origins, nil
}

func readEntry(item yamlfile.Node, dir string) *originEntry {
	fields, ok := item.Mapping()
	if !ok {
		return &originEntry{}
	}
	fields.Only("match", "headers", "username", "password", "caFile", "tokens")
	entry := &originEntry{
		header: readHeaders(fields.Get("headers")),
		roots:  readRoots(fields.Get("caFile"), dir),
		tokens: readTokens(fields.Get("tokens")),
	}
	entry.match, entry.segments = readMatch(fields.Get("match"))
	addBasicAuth(entry.header, fields.Get("username"), fields.Get("password"))
	return entry
}

func readMatch(n yamlfile.Node) (URL, []string) {
	text, ok := expanded(n)
	if !ok {
		return URL{}, nil
	}
	if reference, ok := strings.CutPrefix(strings.TrimSpace(text), "oci://"); ok {
		text = "https://" + registryAddress(reference)
	}
	u, err := ParseURL(text)
	segments, plain := pathSegments(u)
	switch {
	case text == "":
		n.Faultf("an origin needs a match, such as https://vendor.example/private/")
	case err != nil:
		n.Faultf("match: %v", err)
	case u.HasUserInfo():
		n.Faultf("match must not hold user info; use username and password")
	case strings.ContainsAny(text, "?#*"):
		n.Faultf("match is the beginning of a URL; it takes no query, fragment or wildcard")
	case !plain:
		n.Faultf("match must not hold dot segments")
	default:
		return u, segments
	}
	return URL{}, nil
}

func readHeaders(n yamlfile.Node) http.Header {
	header := http.Header{}
	fields, _ := n.Mapping()
	for _, key := range fields.Keys() {
		field, name := fields.Get(key), http.CanonicalHeaderKey(key)
		if !httpguts.ValidHeaderFieldName(key) {
			field.Faultf("a header's name is not valid; write each as Name: value, with a space after the colon")
			continue
		}
		value, ok := expanded(field)
		switch value = strings.TrimSpace(value); {
		case !ok:
		case slices.Contains(managedHeaders, name):
			field.Faultf("the header %s cannot be set; Larder manages it", name)
		case header[name] != nil:
			field.Faultf("the header %s is given twice", name)
		case value == "":
			field.Faultf("the header %s has no value", name)
		case strings.Contains(value, "\u00a0"):
			field.Faultf("the header %s holds a no-break space, as text copied from a web page can; use a plain space", name)
		case !httpguts.ValidHeaderFieldValue(value):
			field.Faultf("the header %s holds a line break or another control character", name)
		default:
			header.Set(name, value)
		}
	}
	return header
}

func addBasicAuth(header http.Header, usernameNode, passwordNode yamlfile.Node) {
	if !usernameNode.Exists() && !passwordNode.Exists() {
		return
	}
	username, usernameOK := expanded(usernameNode)
	password, passwordOK := expanded(passwordNode)
	username, password = strings.TrimRight(username, "\r\n"), strings.TrimRight(password, "\r\n")
	switch {
	case !usernameOK || !passwordOK:
	case usernameNode.IsNull():
		passwordNode.Faultf(`a password needs a username; write username: "" if the origin wants none`)
	case passwordNode.IsNull():
		usernameNode.Faultf(`a username needs a password; write password: "" if the origin wants none`)
	case strings.Contains(username, ":"):
		usernameNode.Faultf("basic auth allows no colon in a username")
	case header.Get("Authorization") != "":
		usernameNode.Faultf("give either username and password or an Authorization header, not both")
	default:
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(username+":"+password)))
	}
}

// readRoots returns the system's certificate authorities and the file's, or nil if no file is named.
func readRoots(n yamlfile.Node, dir string) *x509.CertPool {
	path, ok := expanded(n)
	if !ok || path == "" {
		return nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		n.Faultf("caFile: %s", printable(err.Error()))
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool() // The file's alone will do.
	}
	if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\ufeff"))) {
		n.Faultf("caFile: %s holds no certificate in PEM form", printable(path))
	}
	return roots
}

// readTokens refuses an empty list, which could mean either everyone or no one.
func readTokens(n yamlfile.Node) (names []string) {
	items := n.Items()
	if n.Exists() && len(items) == 0 {
		n.Faultf("tokens must list at least one name; leave it out to let every token use this origin")
	}
	for _, item := range items {
		name, ok := expanded(item)
		if name = strings.TrimSpace(name); ok && name == "" {
			item.Faultf("a token's name is empty")
		}
		names = append(names, name)
	}
	return names
}
