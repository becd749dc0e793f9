package pypi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
)

const maxPageMiB = 64

// link is a file as a page lists it, in either form.
type link struct {
	filename   string // empty in HTML, where the address names the file
	href       string
	sha256     string
	yanked     bool
	yankReason string

	hasMetadata    bool
	metadataSHA256 string
}

// ReadPage reads project's page, JSON or HTML, of up to 64 MiB, as served from pageURL.
// It returns one release for each version, newest first. Versions with neither a pure
// wheel nor a source archive, versions that PEP 440 does not know and other projects'
// files are passed over. HTML with no file of the project and no API version is an error,
// because a login page looks just the same.
func ReadPage(r io.Reader, pageURL, project string) ([]Release, error) {
	base, err := url.Parse(pageURL)
	if err != nil || !isWeb(base) {
		return nil, errors.New("the page's address is not an http or https URL")
	}
	page, err := io.ReadAll(decoded(limited(r, "the page", maxPageMiB)))
	if err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	project = Normalize(project)
	var links []link
	var htmlVersion string
	switch page = bytes.TrimSpace(page); {
	case len(page) == 0:
		err = errors.New("the index sent an empty page")
	case page[0] == '{':
		links, err = jsonLinks(page)
	case page[0] == '<':
		links, base, htmlVersion = htmlLinks(page, base)
		err = checkAPIVersion(htmlVersion)
	default:
		err = fmt.Errorf("the index's page is neither JSON nor HTML: it begins %.40q", page)
	}
	if err != nil {
		return nil, err
	}
	files := projectFiles(links, project)
	if len(files) == 0 && page[0] == '<' && htmlVersion == "" {
		return nil, fmt.Errorf("the index's page lists no file of %s: it may be a login page, so check the index's address and credentials", project)
	}
	return releases(files, base)
}

// checkAPIVersion refuses a major version after 1. A page that states none is of version 1.0.
func checkAPIVersion(version string) error {
	if major, _, _ := strings.Cut(version, "."); major != "" && major != "1" {
		return fmt.Errorf("the index speaks API version %.20q, and only version 1 is known", version)
	}
	return nil
}
