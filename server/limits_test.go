package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	f, origin := start(t, testenv.Backend{}, func(c *Config) { c.MaxBlobSize = 1000 }), testenv.NewOrigin(t)
	for want, body := range map[string]string{
		"50000": `{"artifacts": [{}` + strings.Repeat(",{}", 50_000) + `]}`,
		"8192":  asJSON(api.EnsureRequest{Artifacts: []api.Artifact{{URL: origin.URL + "/" + strings.Repeat("a", 8192)}}}),
		"255":   asJSON(api.EnsureRequest{Set: strings.Repeat("a", 256), Artifacts: []api.Artifact{}}),
		"10":    asJSON(api.EnsureRequest{Artifacts: []api.Artifact{{URL: origin.URL, Mirrors: make([]string, 11)}}}),
	} {
		if p := decode[api.Problem](t, f.do("POST", "/v1/ensure", body), http.StatusBadRequest); len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Detail, want) {
			t.Errorf("the limit of %s: got %s", want, asJSON(p))
		}
	}
	conn := f.dial()
	fmt.Fprintf(conn, "POST /v1/ensure HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", maxBodySize+1)
	if answer, _ := io.ReadAll(io.LimitReader(conn, 12)); string(answer) != "HTTP/1.1 413" {
		t.Errorf("a body that is announced too large got %q", answer)
	}
	large, _ := publish(origin, "/large", 1, 1001)
	if e := f.result(large, api.ResultFailed).Error; e.Code != api.CodeTooLarge {
		t.Errorf("got %s", asJSON(e))
	}
}

func TestBatchOfTwentyThousand(t *testing.T) {
	f := start(t, testenv.Backend{})
	body, _ := f.upload(1, 10)
	artifacts := make([]api.Artifact, 20_000)
	for i := range artifacts {
		artifacts[i] = api.Artifact{Name: fmt.Sprint(i), SHA256: digest.Of(body)}
	}
	client := f.service.Client() // Holding a reply this long against the specification takes longer than making it.
	if b, err := client.Ensure(t.Context(), api.EnsureRequest{Set: "all", Artifacts: artifacts}, nil); err != nil || b.Revision != 1 {
		t.Fatal(err)
	}
	if sets := decode[api.SetPage](t, f.do("GET", "/v1/sets", ""), http.StatusOK).Sets; sets[0].ArtifactCount != len(artifacts) {
		t.Errorf("got %s", asJSON(sets))
	}
}

func (f *fixture) dial() net.Conn {
	f.t.Helper()
	conn, err := new(net.Dialer).DialContext(f.t.Context(), "tcp", f.server.Listener.Addr().String())
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	return conn
}

func TestStalledClientIsCut(t *testing.T) {
	f := start(t, testenv.Backend{})
	_, path := f.upload(1, 32<<20) // more than the sockets' buffers
	f.server.Close()
	f.service.patience = 100 * time.Millisecond
	f.server = httptest.NewServer(f.service.Handler())

	sender := f.dial()
	fmt.Fprint(sender, "POST /v1/ensure HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
	if answer, _ := io.ReadAll(sender); !strings.Contains(string(answer), "timeout") {
		t.Errorf("a stalled sender got %q", answer)
	}

	receiver := f.dial()
	fmt.Fprintf(receiver, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)
	eventually(t, "the download is cut", func() bool { return strings.Contains(f.log.String(), "method=GET route=/v1/blobs/{sha256}") })
	if n, _ := io.Copy(io.Discard, receiver); n >= 32<<20 {
		t.Errorf("a stalled receiver got all %d bytes", n)
	}
}

func TestCertificateIsServedAndRenewed(t *testing.T) {
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, testenv.CertificateFile), filepath.Join(dir, testenv.PrivateKeyFile)
	issue := func(at time.Time) *x509.CertPool {
		roots, err := testenv.WriteCertificate(dir)
		if err == nil {
			err = os.Chtimes(certFile, at, at)
		}
		if err != nil {
			t.Fatal(err)
		}
		return roots
	}
	first := issue(time.Unix(1, 0))
	f := start(t, testenv.Backend{}, func(c *Config) { c.TLSCertFile, c.TLSKeyFile = certFile, keyFile })
	body, _ := f.upload(1, 3<<20)
	l, err := f.service.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, shutDown := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- f.service.Serve(ctx, l) }()

	use := func(roots *x509.CertPool) {
		t.Helper()
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
		defer transport.CloseIdleConnections()
		if f.Client, err = api.NewClient("https://"+l.Addr().String(), api.WithHTTPClient(&http.Client{Transport: transport})); err != nil {
			t.Fatal(err)
		}
		f.wantBlob(body)
		if link := f.result(api.Artifact{SHA256: digest.Of(body)}, api.ResultHit).DownloadURL; !strings.HasPrefix(link, "https://") {
			t.Errorf("the link is %s", link)
		}
	}
	use(first)
	use(issue(time.Unix(2, 0)))
	shutDown()
	if err := <-served; err != nil {
		t.Error(err)
	}
}
