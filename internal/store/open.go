package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

const urlForms = "use file:///dir, s3://bucket/prefix or minio://host:port/bucket/prefix"

// Open returns the store at one of these URLs:
//
//	file:///dir
//	s3://bucket/prefix?region=…&endpoint=…&ca=…
//	minio://host:port/bucket/prefix?tls=false&region=…&ca=…
//
// It creates a missing folder but never a bucket, and does not contact the
// server. Its errors never repeat the URL, in case a secret was put there.
func Open(ctx context.Context, rawURL string) (Store, error) {
	s, err := open(ctx, strings.TrimSpace(rawURL))
	if err != nil {
		return nil, fmt.Errorf("storage URL: %w", err)
	}
	return s, nil
}

func open(ctx context.Context, rawURL string) (Store, error) {
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || u.Opaque != "":
		return nil, errors.New("malformed; " + urlForms)
	case u.User != nil:
		return nil, errors.New("must not hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case u.Fragment != "":
		return nil, errors.New("must not hold a fragment; write # as %23")
	}
	switch u.Scheme {
	case "file":
		return openFileURL(u)
	case "s3":
		return openS3(ctx, u)
	case "minio":
		return openMinIO(u)
	case "":
		return nil, errors.New("no scheme; " + urlForms)
	default:
		return nil, fmt.Errorf("unknown scheme %q; %s", u.Scheme, urlForms)
	}
}

func openFileURL(u *url.URL) (Store, error) {
	if _, err := parameters(u); err != nil {
		return nil, err
	}
	dir := filepath.FromSlash(u.Path)
	if len(dir) > 1 && filepath.IsAbs(dir[1:]) {
		dir = dir[1:] // file:///C:/dir
	}
	if u.Host != "" && u.Host != "localhost" || !filepath.IsAbs(dir) {
		return nil, errors.New("a folder needs an absolute path after three slashes, as in file:///var/lib/larder")
	}
	return openDisk(filepath.Clean(dir))
}

// parameters returns u's query, refusing names other than the known ones.
func parameters(u *url.URL, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("malformed query")
	}
	for name, values := range query {
		switch {
		case len(known) == 0:
			return nil, fmt.Errorf("unknown parameter %q; %s:// takes none", name, u.Scheme)
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("unknown parameter %q; %s:// takes %s", name, u.Scheme, strings.Join(known, ", "))
		case len(values) > 1:
			return nil, fmt.Errorf("parameter %q is given more than once", name)
		}
	}
	return query, nil
}

// keyPrefix returns what stands before every key: nothing, or path and a slash.
func keyPrefix(path string) (string, error) {
	path = strings.Trim(path, "/")
	if path == "" {
		return "", nil
	}
	if path == "." || !fs.ValidPath(path) {
		return "", errors.New(`the prefix must not hold an empty, "." or ".." segment`)
	}
	return path + "/", nil
}
