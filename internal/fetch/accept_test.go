package fetch

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api/digest"
)

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data) // A buffer never fails.
	_ = w.Close()
	return b.Bytes()
}

func TestGzipIsKeptOrDecodedByHashAndName(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	plain := []byte("plain")
	packed := gzipped(plain)
	for path, unpinned := range map[string][]byte{"/a.tgz": packed, "/a.tar.GZ": packed, "/a.pkg": plain} {
		u := mustParse(t, origin.Handle(path, content(packed, "Content-Encoding", "X-Gzip")))
		success(t, f, Request{URL: u}, unpinned)
		success(t, f, Request{URL: u, Digest: digest.Of(plain)}, plain)
		success(t, f, Request{URL: u, Digest: digest.Of(packed)}, packed)
		if e := failure(t, f, Request{URL: u, Digest: digest.Of(nil)}, "other bytes"); e.Actual != digest.Of(unpinned) {
			t.Errorf("%s: the mismatch names %s", path, e.Actual)
		}
	}
}

func TestUndecodableBodiesAreRefusedUnlessPinned(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	for _, c := range []struct {
		encoding, cause string
		body            []byte
		kind            Kind
	}{
		{"gzip", "4.0 MiB", gzipped(make([]byte, 4<<20+1)), TooLarge},
		{"gzip", "does not decode", gzipped([]byte("cut short"))[:20], Origin},
		{"gzip", "does not decode", []byte("never encoded"), Origin},
		{"br", "Content-Encoding: br", []byte("x"), Origin},
		{"hunter2", "unknown Content-Encoding", []byte("x"), Origin},
	} {
		u := mustParse(t, origin.Handle("/a", content(c.body, "Content-Encoding", c.encoding)))
		if e := failure(t, f, Request{URL: u}, c.cause); e.Kind != c.kind || e.Retryable {
			t.Errorf("%s: got %#v", c.cause, e)
		}
		success(t, f, Request{URL: u, Digest: digest.Of(c.body)}, c.body)
	}
}

func TestLoginPageIsNeverTakenForTheFile(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	page := []byte("<!DOCTYPE html><title>Sign in</title>")
	login := origin.Handle("/login.html", content(page, "Content-Type", "application/octet-stream"))
	for _, url := range []string{origin.Handle("/a.pkg", redirectTo(login)), origin.Handle("/a.tgz", content(gzipped(page), "Content-Encoding", "gzip"))} {
		if e := failure(t, f, Request{URL: mustParse(t, url)}, "HTML page"); e.Kind != HTML {
			t.Errorf("got %#v", e)
		}
		if e := failure(t, f, Request{URL: mustParse(t, url), Digest: digest.Of(nil)}, "looks like HTML"); e.Kind != Mismatch {
			t.Errorf("got %#v", e)
		}
		success(t, f, Request{URL: mustParse(t, url), Digest: digest.Of(page)}, page)
	}
	success(t, f, Request{URL: mustParse(t, login)}, page)
}

func TestHTMLIsToldByItsFirstTag(t *testing.T) {
	const never, ifLabelled, always = 0, 1, 2
	for text, want := range map[string]int{
		"\ufeff\r\n <HTML lang=en>":                       always,
		"\xff\xfe<\x00h\x00t\x00m\x00l\x00>\x00":          always,
		"<!-- a --><!-- b -->\n<!doctype\nhtml>":          always,
		`<?xml version="1.0"?><!DOCTYPE html PUBLIC "x">`: always,
		"<script>location='/login'</script>":              ifLabelled,
		`<?xml version="1.0"?><plist>`:                    never,
		"<!-- licence --><svg>":                           never,
		"<!-- <html> ":                                    never,
		"<header><htmlish>":                               never,
		"<# PowerShell #>":                                never,
		"#!/bin/sh\necho '<html>'":                        never,
		"":                                                never,
	} {
		if looksLikeHTML([]byte(text), false) != (want == always) || looksLikeHTML([]byte(text), true) != (want != never) {
			t.Errorf("%q is misjudged", text)
		}
	}
}

func TestTemporaryFilesShareOneLimit(t *testing.T) {
	s := openSpool(t, t.TempDir(), 0)
	s.SetLimit(10)
	held, err := s.Write(strings.NewReader("123456"), -1)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		body string
		size int64
		kind Kind
	}{{"", 5, Storage}, {"12345", -1, Storage}, {"", 11, TooLarge}, {"12345678901", -1, TooLarge}} {
		_, err := s.Write(strings.NewReader(c.body), c.size)
		if e, ok := errors.AsType[*Error](err); !ok || e.Kind != c.kind || e.Retryable != (c.kind == Storage) || !strings.Contains(e.Error(), "--max-temp-size") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if err := errors.Join(held.Close(), held.Close()); err != nil || s.quota.used.Load() != 0 {
		t.Errorf("%d bytes are still counted (%v)", s.quota.used.Load(), err)
	}
}
