package pypi

import (
	"bytes"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

// htmlLinks returns a page's anchors, the address that they are relative to, and any API version that it states.
func htmlLinks(page []byte, base *url.URL) (links []link, _ *url.URL, apiVersion string) {
	rebased := false
	for z := html.NewTokenizer(bytes.NewReader(page)); z.Next() != html.ErrorToken; {
		tag := z.Token()
		href, ok := attribute(tag, "href")
		switch name, _ := attribute(tag, "name"); {
		case tag.Data == "meta" && name == "pypi:repository-version":
			apiVersion, _ = attribute(tag, "content")
		case !ok:
		case tag.Data == "a":
			links = append(links, anchorLink(tag, href))
		case tag.Data == "base" && !rebased:
			if u, err := base.Parse(href); err == nil {
				base, rebased = u, true
			}
		}
	}
	return links, base, apiVersion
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
