package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// lookupTimeout is short because many networks with a proxy leave outside names unanswered.
const lookupTimeout = 2 * time.Second

// proxies decides which requests go through the operator's proxy, and guards those that do.
type proxies struct {
	guard    guard
	proxyFor func(*url.URL) (*url.URL, error)
	lookup   func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func proxiesFromEnvironment(g guard) (proxies, error) {
	cfg := httpproxy.FromEnvironment()
	if err := errors.Join(checkProxy("HTTPS_PROXY", cfg.HTTPSProxy), checkProxy("HTTP_PROXY", cfg.HTTPProxy)); err != nil {
		return proxies{}, err
	}
	return proxies{guard: g, proxyFor: cfg.ProxyFunc(), lookup: net.DefaultResolver.LookupNetIP}, nil
}

// checkProxy refuses what httpproxy would silently ignore, or misread so that a password became a host.
func checkProxy(variable, value string) error {
	if value == "" {
		return nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	u, err := url.Parse(value)
	if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" ||
		!slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return fmt.Errorf("%s must look like http://user:password@host:port, with special characters in the password percent-encoded", variable)
	}
	return nil
}

// choose returns the proxy for target, or nil to dial it directly.
func (p proxies) choose(ctx context.Context, target *url.URL) (*url.URL, error) {
	proxy, err := p.proxyFor(target)
	if err != nil {
		return nil, &Error{Kind: Denied, Err: err}
	}
	if proxy == nil {
		return nil, nil
	}
	return proxy, p.checkTarget(ctx, target.Hostname())
}

// endsInNumber matches the hosts that C libraries read as IPv4 addresses, such as 127.1 and 0x7f000001.
var endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)

// checkTarget does what the guard can when the proxy does the dialling. The proxy may pick
// any of a name's addresses, so all must pass. A name unknown here is the proxy's to judge.
func (p proxies) checkTarget(ctx context.Context, host string) error {
	name := strings.TrimRight(host, ".")
	if addr, err := netip.ParseAddr(name); err == nil {
		return p.guard.check(addr)
	}
	if endsInNumber.MatchString(name) {
		return &Error{Kind: Denied, Err: fmt.Errorf("%s is an address in an unusual form; write it as four decimal numbers", host)}
	}
	if strings.HasSuffix("."+name, ".localhost") {
		return p.guard.check(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addrs, _ := p.lookup(ctx, "ip", host)
	for _, addr := range addrs {
		if err := p.guard.check(addr); err != nil {
			return err
		}
	}
	return nil
}

// checkTunnel reports a refused CONNECT by its status, where net/http would repeat the proxy's own words.
func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	e := responseError(resp)
	if resp.StatusCode != http.StatusProxyAuthRequired {
		e.Err = fmt.Errorf("the proxy would not connect to the origin: it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return e
}
