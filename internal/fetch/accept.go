package fetch

import (
	"context"
	"errors"
	"fmt"
)

// accept returns the file that a complete transfer stands for, if that is what was asked for.
// It closes t.file unless it returns it.
func (d *download) accept(ctx context.Context, t *transfer) (file *File, err error) {
	if d.pinned() {
		file, err = d.acceptPinned(ctx, t)
	} else {
		file, err = d.acceptUnpinned(ctx, t)
	}
	if file != t.file {
		t.file.abandon()
	}
	return file, err
}

// acceptPinned takes the raw or the decoded bytes, whichever match. A mismatch
// describes the form that an unpinned download would keep, so that its hash is the one to pin.
func (d *download) acceptPinned(ctx context.Context, t *transfer) (*File, error) {
	if t.file.Digest == d.req.Digest {
		return t.file, nil
	}
	if t.encoding != gzipEncoding {
		return nil, mismatch(t, t.file)
	}
	decoded, err := d.fetcher.spool.gunzip(ctx, t.file)
	if err != nil {
		if kind := classify(err).Kind; ctx.Err() != nil || kind == Storage || kind == TooLarge && !d.wantsGzip(t) {
			return nil, err
		}
		return nil, mismatch(t, t.file)
	}
	if decoded.Digest == d.req.Digest {
		return decoded, nil
	}
	defer decoded.abandon()
	if d.wantsGzip(t) {
		return nil, mismatch(t, t.file)
	}
	return nil, mismatch(t, decoded)
}

func (d *download) acceptUnpinned(ctx context.Context, t *transfer) (*File, error) {
	switch {
	case t.encoding != "" && t.encoding != gzipEncoding:
		return nil, unsupportedEncoding(t.encoding)
	case d.req.Accept == "" && !pageName.MatchString(d.req.URL.Filename()) && t.isHTML():
		return nil, &Error{Kind: HTML, Err: errors.New(
			"the origin sent an HTML page in place of the file, perhaps a login or an error page; " +
				"check the URL and its credentials, or give its sha256 if the page is what you want")}
	case t.encoding == gzipEncoding && !d.wantsGzip(t):
		return d.fetcher.spool.gunzip(ctx, t.file)
	default:
		return t.file, nil
	}
}

// wantsGzip reports whether the file is by its name a gzip file, which servers often mislabel as encoded.
func (d *download) wantsGzip(t *transfer) bool {
	return gzipName.MatchString(t.filename) || gzipName.MatchString(d.req.URL.Filename())
}

func mismatch(t *transfer, got *File) *Error {
	e := &Error{Kind: Mismatch, Actual: got.Digest, Size: got.Size, Err: errors.New("the origin served other bytes than the hash names")}
	if t.isHTML() {
		e.Hint = "what came looks like HTML, perhaps a login or an error page"
	} else if t.encoding != "" && t.encoding != gzipEncoding {
		e.Hint = fmt.Sprintf("it used %s, which is not decoded", describeEncoding(t.encoding))
	}
	if e.Hint != "" {
		e.Err = fmt.Errorf("%w (%s)", e.Err, e.Hint)
	}
	return e
}
