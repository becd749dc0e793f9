package oci

import (
	"strings"

	"oras.land/oras-go/v2/registry"

	"github.com/larder-cache/larder/internal/fetch"
)

const scheme = "oci://"

// Split reads "oci://host/path/name:1.2.3_4", the form of an index entry, as
// the chart "oci://host/path/name" and the version "1.2.3+4". With no tag the version is "".
func Split(url string) (chart, version string, err error) {
	ref, err := parse(url)
	if err != nil {
		return "", "", err
	}
	return scheme + ref.Registry + "/" + ref.Repository, versionOf(ref.Reference), nil
}

// parse repeats no part of the text in its errors, since that may hold a password.
func parse(url string) (registry.Reference, error) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(url), scheme)
	host, path, _ := strings.Cut(rest, "/")
	name, tag, tagged := strings.Cut(path, ":")
	ref := registry.Reference{Registry: strings.ToLower(host), Repository: name, Reference: tagOf(tag)}
	_, hostErr := fetch.ParseURL("https://" + host)
	switch {
	case !ok:
		return ref, faultf("the address must start with %s", scheme)
	case len(url) > fetch.MaxURLLength:
		return ref, faultf("the address has %d bytes; the limit is %d", len(url), fetch.MaxURLLength)
	case strings.Contains(rest, "@"):
		return ref, faultf("an %s address takes no user info or digest; a login goes in --origins, and a chart is named by its version", scheme)
	case hostErr != nil || ref.ValidateRegistry() != nil:
		return ref, faultf("the registry's host or port is not valid")
	case ref.ValidateRepository() != nil:
		return ref, faultf("the address needs a chart's path after the host, of lower-case letters and digits joined by . _ - or /")
	case tagged:
		return ref, checkTag(ref.Reference)
	}
	return ref, nil
}

func checkTag(tag string) error {
	if (registry.Reference{Reference: tag}).ValidateReferenceAsTag() != nil {
		return faultf("a version in a registry is 1 to 128 letters, digits and . + - and must be exact")
	}
	return nil
}

// tagOf writes "+", which a tag cannot hold, as helm does.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

func versionOf(tag string) string { return strings.ReplaceAll(tag, "_", "+") }
