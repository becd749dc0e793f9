package fetch

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// router sends one hop: it picks the credential, the certificate authorities and the proxy
// from that hop's URL alone. It knows nothing of redirects, retries or files.
type router struct {
	origins   *Origins
	guard     guard
	proxies   proxies
	silence   time.Duration
	idleConns int

	mu         sync.Mutex
	transports map[route]*http.Transport
}

// route is what two requests must have in common to share a connection.
type route struct {
	roots *x509.CertPool
	proxy string
}

func newRouter(cfg Config, silence time.Duration) (*router, error) {
	guard, err := newGuard(cfg.AllowNets)
	if err != nil {
		return nil, err
	}
	proxies, err := proxiesFromEnvironment(guard)
	if err != nil {
		return nil, err
	}
	return &router{
		origins: cfg.Origins, guard: guard, proxies: proxies,
		silence: silence, idleConns: cfg.HostConnections,
		transports: map[route]*http.Transport{},
	}, nil
}

// roundTrip sends req, whose URL is u. Credentials go on a copy, so req can never carry them elsewhere.
func (r *router) roundTrip(req *http.Request, u URL, spender Spender) (*http.Response, error) {
	req = req.Clone(req.Context())
	var roots *x509.CertPool
	if entry := r.origins.lookup(u); entry != nil {
		if err := entry.permit(spender); err != nil {
			return nil, err
		}
		maps.Copy(req.Header, entry.header.Clone())
		roots = entry.roots
	}
	if u.HasUserInfo() {
		req.SetBasicAuth(u.username, u.password)
	}
	return r.send(req, roots)
}

// send sends req as it stands, through the guard or the proxy.
func (r *router) send(req *http.Request, roots *x509.CertPool) (*http.Response, error) {
	proxy, err := r.proxies.choose(req.Context(), req.URL)
	if err != nil {
		return nil, err
	}
	return r.transport(roots, proxy).RoundTrip(req)
}

func (r *router) transport(roots *x509.CertPool, proxy *url.URL) *http.Transport {
	key := route{roots: roots}
	if proxy != nil {
		key.proxy = proxy.String()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.transports[key] == nil {
		r.transports[key] = r.newTransport(roots, proxy)
	}
	return r.transports[key]
}

// newTransport speaks HTTP/1.1 only. HTTP/2 would put all of a host's downloads on one
// connection, where they share one congestion window.
func (r *router) newTransport(roots *x509.CertPool, proxy *url.URL) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	t := &http.Transport{
		Protocols:              &protocols,
		DialContext:            r.guard.dialer(r.silence),
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:    r.silence,
		ResponseHeaderTimeout:  r.silence,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    r.idleConns,
		MaxIdleConns:           256,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if proxy != nil {
		// This transport dials nothing but the operator's proxy, which may well be private.
		t.Proxy = http.ProxyURL(proxy)
		t.DialContext = (&net.Dialer{Timeout: r.silence}).DialContext
		t.OnProxyConnectResponse = checkTunnel
	}
	return t
}

func (r *router) closeIdle() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.transports {
		t.CloseIdleConnections()
	}
}
