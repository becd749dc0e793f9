package fetch

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/larder-cache/larder/api/digest"
)

// Kind says whose fault a failure is.
type Kind int

// The kinds of [Error].
const (
	Origin   Kind = iota // the origin could not be reached, or did not deliver
	Denied               // our own policy: the address guard, a redirect from https to http, or another's credential
	Mismatch             // the bytes do not have the hash asked for
	TooLarge             // the bytes exceed the spool's limit
	HTML                 // a web page came in place of the file
	Storage              // the local disk failed
)

// Error is a failed download. Its text is the cause alone, safe to show and to store:
// the caller, who knows the URL and the hashes, adds them.
type Error struct {
	Kind Kind
	// Retryable reports whether the same request might succeed later.
	Retryable bool
	// Status is the HTTP status that caused the failure, if one did.
	Status int
	// Actual and Size describe the bytes that came, for a Mismatch.
	Actual digest.Digest
	Size   int64
	// Hint says what those bytes look like, if that may explain them. The text has it too.
	Hint string
	Err  error

	retryAfter time.Duration // how long the origin asked us to wait
}

func (e *Error) Error() string {
	if e.Err == nil {
		return "the download failed"
	}
	return printable(e.Err.Error())
}

func (e *Error) Unwrap() error { return e.Err }

// classify returns the *Error in err, or else takes err for a failure of the network.
func classify(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok && e.IsNotFound {
		return &Error{Kind: Origin, Err: fmt.Errorf("there is no host named %s", e.Name)}
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Kind: Origin, Err: fmt.Errorf("the origin's certificate is not trusted: %w; a private authority goes in --origins as caFile", e.Err)}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return &Error{Kind: Origin, Err: errors.New("the origin does not speak TLS on this port; check the scheme and the port")}
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "remote error" {
		return &Error{Kind: Origin, Err: fmt.Errorf("the origin refused the TLS connection: %w", e.Err)}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the origin closed the connection without an answer")
	} else if cause, _, quotes := strings.Cut(err.Error(), `"`); quotes {
		// net/http quotes what it cannot parse, which may be a cookie or our own request, echoed.
		err = errors.New(strings.TrimRight(cause, ": "))
	}
	return &Error{Kind: Origin, Retryable: true, Err: err}
}

// statusError uses the standard words for the status, never the origin's own.
func statusError(status int) *Error {
	text := strings.TrimSpace(fmt.Sprintf("the origin answered %d %s", status, http.StatusText(status)))
	retryable := status >= 500
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		text += "; it may need credentials, or the link may have expired"
	case http.StatusProxyAuthRequired:
		text = "the proxy answered 407 Proxy Authentication Required; check the user and password in HTTPS_PROXY and HTTP_PROXY"
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		retryable = true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		retryable = false
	}
	return &Error{Kind: Origin, Retryable: retryable, Status: status, Err: errors.New(text)}
}

// printable makes someone else's text fit for one line of a terminal or a log.
func printable(text string) string {
	const limit = 1024
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
	if len(text) > limit {
		return clip(text, limit) + "…"
	}
	return text
}

// clip cuts valid UTF-8 to at most n bytes, between characters.
func clip(text string, n int) string {
	return strings.ToValidUTF8(text[:min(n, len(text))], "")
}
