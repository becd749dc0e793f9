package fetch

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

const gzipEncoding = "gzip"

var gzipName = regexp.MustCompile(`(?i)\.t?gz$`)

// contentEncoding returns a response's encodings in one spelling, or "" if it has none.
func contentEncoding(h http.Header) string {
	var names []string
	for name := range strings.SplitSeq(strings.ToLower(strings.Join(h.Values("Content-Encoding"), ",")), ",") {
		switch name = strings.TrimSpace(name); name {
		case "", "identity":
		case "x-gzip":
			names = append(names, gzipEncoding)
		default:
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// describeEncoding repeats only names that it knows: an origin can echo a credential in any header.
func describeEncoding(encoding string) string {
	switch encoding {
	case "br", "zstd", "deflate", "compress", "aws-chunked", "utf-8", "binary", "none", "gzip, gzip":
		return "Content-Encoding: " + encoding
	}
	return "an unknown Content-Encoding"
}

func unsupportedEncoding(encoding string) *Error {
	return &Error{Kind: Origin, Err: fmt.Errorf(
		"the origin used %s, though asked for none; only gzip is decoded, so give the sha256 to take the bytes as they are sent",
		describeEncoding(encoding))}
}

// gunzip decodes raw into a new file, to which the spool's limits apply as to any other.
func (s *Spool) gunzip(ctx context.Context, raw *File) (*File, error) {
	var file *File
	decoded, err := gzip.NewReader(io.NewSectionReader(raw, 0, raw.Size))
	if err == nil {
		file, err = s.Write(readerFunc(func(p []byte) (int, error) {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			return decoded.Read(p)
		}), -1)
	}
	if _, ours := errors.AsType[*Error](err); err == nil || ours {
		return file, err
	}
	return nil, &Error{Kind: Origin, Err: fmt.Errorf("the origin labelled the file as gzip, but it does not decode: %w", err)}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
