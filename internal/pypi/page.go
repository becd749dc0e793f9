package pypi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"golang.org/x/net/html"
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
// files are passed over. HTML with no file of the project is an error, because a login
// page looks just the same.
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
	switch page = bytes.TrimSpace(page); {
	case len(page) == 0:
		err = errors.New("the index sent an empty page")
	case page[0] == '{':
		links, err = jsonLinks(page)
	case page[0] == '<':
		links, base = htmlLinks(page, base)
	default:
		err = fmt.Errorf("the index's page is neither JSON nor HTML: it begins %.40q", page)
	}
	if err != nil {
		return nil, err
	}
	files := projectFiles(links, project)
	if len(files) == 0 && page[0] == '<' {
		return nil, fmt.Errorf("the index's page lists no file of %s: it may be a login page, so check the index's address and credentials", project)
	}
	return releases(files, base)
}

func jsonLinks(page []byte) ([]link, error) {
	var doc struct {
		Meta struct {
			APIVersion string `json:"api-version"`
		} `json:"meta"`
		Files []struct {
			Filename     string       `json:"filename"`
			URL          string       `json:"url"`
			Hashes       hashes       `json:"hashes"`
			Yanked       flag[string] `json:"yanked"`
			CoreMetadata flag[hashes] `json:"core-metadata"`
			OldMetadata  flag[hashes] `json:"dist-info-metadata"`
		} `json:"files"`
	}
	if err := json.Unmarshal(page, &doc); err != nil {
		return nil, fmt.Errorf("read the index's JSON page: %w", err)
	}
	if major, _, _ := strings.Cut(doc.Meta.APIVersion, "."); major != "" && major != "1" {
		return nil, fmt.Errorf("the index speaks API version %.20q, and only version 1 is known", doc.Meta.APIVersion)
	}
	if doc.Files == nil {
		return nil, errors.New(`the index's JSON page has no "files" list: check the index's address and credentials`)
	}
	links := make([]link, len(doc.Files))
	for i, f := range doc.Files {
		metadata := cmp.Or(f.CoreMetadata, f.OldMetadata)
		links[i] = link{
			filename: f.Filename, href: f.URL, sha256: f.Hashes.SHA256,
			yanked: f.Yanked.set, yankReason: f.Yanked.detail,
			hasMetadata: metadata.set, metadataSHA256: metadata.detail.SHA256,
		}
	}
	return links, nil
}

type hashes struct {
	SHA256 string `json:"sha256"`
}

// flag is a JSON boolean that may give a detail in place of true.
type flag[T string | hashes] struct {
	set    bool
	detail T
}

func (f *flag[T]) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "false", "null", `""`:
		return nil
	case "true":
		f.set = true
		return nil
	}
	f.set = true
	return json.Unmarshal(data, &f.detail)
}

// htmlLinks returns a page's anchors, and the address that they are relative to.
func htmlLinks(page []byte, base *url.URL) ([]link, *url.URL) {
	var links []link
	rebased := false
	for z := html.NewTokenizer(bytes.NewReader(page)); z.Next() != html.ErrorToken; {
		tag := z.Token()
		href, ok := attribute(tag, "href")
		switch {
		case !ok:
		case tag.Data == "a":
			links = append(links, anchorLink(tag, href))
		case tag.Data == "base" && !rebased:
			if u, err := base.Parse(href); err == nil {
				base, rebased = u, true
			}
		}
	}
	return links, base
}

func anchorLink(tag html.Token, href string) link {
	l := link{href: href}
	l.yankReason, l.yanked = attribute(tag, "data-yanked")
	metadata, ok := attribute(tag, "data-core-metadata")
	if !ok {
		metadata, ok = attribute(tag, "data-dist-info-metadata")
	}
	l.hasMetadata, l.metadataSHA256 = ok && metadata != "false", sha256In(metadata)
	return l
}

// sha256In returns the hash in "sha256=…", or "" for any other algorithm.
func sha256In(pairs string) string {
	values, _ := url.ParseQuery(pairs) // The pairs that are well formed are enough.
	return values.Get("sha256")
}

func attribute(tag html.Token, name string) (string, bool) {
	for _, a := range tag.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val), true
		}
	}
	return "", false
}
