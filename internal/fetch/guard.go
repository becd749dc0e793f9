package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// guard keeps whoever can name a URL from reaching the network that the service stands in.
type guard struct {
	allowed []netip.Prefix
	public  *ssrf.Guardian
}

func newGuard(allowNets []netip.Prefix) (guard, error) {
	g := guard{public: ssrf.New()}
	for _, p := range allowNets {
		if !p.IsValid() {
			return guard{}, errors.New("an allowed network is not a valid CIDR prefix")
		}
		if p.Addr().Is4In6() && p.Bits() >= 96 {
			p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
		}
		g.allowed = append(g.allowed, p)
	}
	return g, nil
}

// check refuses an address that is neither public nor allowed.
func (g guard) check(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	if ssrf.IPv6NAT64Prefix.Contains(addr) {
		// On an IPv6-only network this is how every IPv4 host looks, public or not.
		if g.public.SafeAddr(netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))) == nil {
			return nil
		}
	}
	for _, p := range g.allowed {
		if p.Contains(addr) {
			return nil
		}
	}
	if g.public.SafeAddr(addr) == nil {
		return nil
	}
	return &Error{Kind: Denied, Err: fmt.Errorf(
		"%s is not a public address; to permit it, use --allow-net %s", addr, netip.PrefixFrom(addr, addr.BitLen()))}
}

// dialer returns a dial function that checks each address just before connecting to it.
// That is after the name is resolved, so no DNS answer can slip between check and use.
func (g guard) dialer(timeout time.Duration) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		var tried atomic.Bool
		d := net.Dialer{Timeout: timeout, Control: func(_, resolved string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			if err := g.check(target.Addr()); err != nil {
				return err
			}
			tried.Store(true)
			return nil
		}}
		conn, err := d.DialContext(ctx, network, address)
		if _, denied := errors.AsType[*Error](err); denied && tried.Load() {
			// Of a name's addresses, Dial reports only the first. A permitted one failed too.
			return nil, &net.OpError{Op: "dial", Net: network, Err: fmt.Errorf("cannot connect to %s at any permitted address", address)}
		}
		return conn, err
	}
}
