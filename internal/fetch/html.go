package fetch

import (
	"bytes"
	"compress/gzip"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sniffLength leaves room for the blank lines and licence comments that templates put first.
const sniffLength = 16 << 10

var (
	pageName = regexp.MustCompile(`(?i)\.([sx]?html?|xht)$`)
	// pageTag opens nothing but a web page.
	pageTag = regexp.MustCompile(`(?i)^<(!doctype\s+html|html|head|body)[\s>]`)
	// fragmentTag also opens templates, Markdown and XML, so it counts only if the origin says HTML too.
	fragmentTag = regexp.MustCompile(`(?i)^<(meta|title|script|style|link|iframe|form|div|span|center|table|pre|font|h[1-6]|br|p|a|b)[\s/>]`)
)

// isHTML looks through a gzip encoding even where the raw bytes would be kept: a login page may be compressed too.
func (t *transfer) isHTML() bool {
	var body io.Reader = io.NewSectionReader(t.file, 0, t.file.Size)
	if t.encoding == gzipEncoding {
		if decoded, err := gzip.NewReader(io.NewSectionReader(t.file, 0, t.file.Size)); err == nil {
			body = decoded
		}
	}
	head := make([]byte, sniffLength)
	n, _ := io.ReadFull(body, head) // Whatever came is enough to judge by.
	return looksLikeHTML(head[:n], t.saysHTML)
}

// looksLikeHTML judges by the first tag. Content-Type alone proves nothing: it is many servers' default.
func looksLikeHTML(head []byte, saysHTML bool) bool {
	if len(head) > 0 && head[0] >= 0xEF { // Every byte order mark starts this high.
		head, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), head)
	}
	for {
		head = bytes.TrimLeft(head, " \t\r\n\f\ufeff")
		switch {
		case bytes.HasPrefix(head, []byte("<!--")):
			_, head, _ = bytes.Cut(head, []byte("-->"))
		case bytes.HasPrefix(head, []byte("<?xml")):
			_, head, _ = bytes.Cut(head, []byte("?>"))
			saysHTML = false
		default:
			return pageTag.Match(head) || saysHTML && fragmentTag.Match(head)
		}
	}
}
