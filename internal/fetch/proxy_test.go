package fetch

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func setProxy(t *testing.T, proxy, noProxy string) {
	t.Helper()
	for name, value := range map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": noProxy} {
		t.Setenv(name, value)
		t.Setenv(strings.ToLower(name), value)
	}
}

// behindProxy returns a Fetcher that allows no private address and asks no real resolver,
// behind a loopback proxy that answers with h and forwards nothing by itself.
func behindProxy(t *testing.T, h http.HandlerFunc) (f *Fetcher, proxyURL string) {
	t.Helper()
	proxy := httptest.NewServer(h)
	t.Cleanup(proxy.Close)
	setProxy(t, strings.Replace(proxy.URL, "://", "://me:hunter2@", 1), ".direct.test")
	f, err := New(Config{Spool: openSpool(t, t.TempDir(), 0)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	f.router.proxies.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "inside.test" {
			return []netip.Addr{netip.MustParseAddr("127.0.0.2")}, nil
		}
		return nil, errors.New("no such host")
	}
	return f, proxy.URL
}

func TestGuardStandsInFrontOfTheProxy(t *testing.T) {
	var asked atomic.Int64
	f, proxyURL := behindProxy(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		_, _ = io.WriteString(w, r.RequestURI+" "+r.Header.Get("Proxy-Authorization"))
	})
	success(t, f, Request{URL: mustParse(t, "http://vendor.test/a")}, []byte("http://vendor.test/a Basic bWU6aHVudGVyMg=="))
	for _, url := range []string{proxyURL, "http://inside.test/", "https://inside.test/", "http://192.0.2.1/", "http://127.1/", "http://0x7f000001/", "http://a.localhost./"} {
		if e := failure(t, f, Request{URL: mustParse(t, url)}, "address"); e.Kind != Denied || asked.Load() != 1 {
			t.Errorf("%s: got %#v, and the proxy was asked %d times", url, e, asked.Load())
		}
	}
	if proxy, err := f.router.proxies.choose(t.Context(), &url.URL{Scheme: "https", Host: "a.direct.test"}); proxy != nil || err != nil {
		t.Errorf("a host in NO_PROXY goes to %v (%v)", proxy, err)
	}
}

func TestHTTPSIsTunnelled(t *testing.T) {
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Host+r.Header.Get("Proxy-Authorization"))
	}))
	defer secure.Close()
	f, _ := behindProxy(t, func(w http.ResponseWriter, _ *http.Request) {
		server, dialErr := net.Dial("tcp", secure.Listener.Addr().String())
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		if err := errors.Join(dialErr, hijackErr); err != nil {
			panic(err)
		}
		defer server.Close()
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	})
	f.router.origins = trusting(t, secure, "https://example.com/") // The name in the test certificate.
	success(t, f, Request{URL: mustParse(t, "https://example.com/a")}, []byte("example.com"))
}

func TestProxyPasswordIsNeverShown(t *testing.T) {
	f, _ := behindProxy(t, raw("HTTP/1.1 407 hunter2\r\n\r\n"))
	for _, url := range []string{"http://vendor.test/", "https://vendor.test/"} {
		if e := failure(t, f, Request{URL: mustParse(t, url)}, "the proxy answered 407"); e.Retryable {
			t.Errorf("%v is retryable", e)
		}
	}
	for _, proxy := range []string{"http://me:hunter2/x@p.test", "me:1/hunter2@p.test", "ftp://me:hunter2@p.test"} {
		setProxy(t, proxy, "")
		if _, err := New(Config{Spool: f.spool}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", proxy, err)
		}
	}
}
