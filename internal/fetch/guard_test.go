package fetch

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

// This test dials nothing.
func TestGuardPermitsOnlyPublicOrAllowedAddresses(t *testing.T) {
	g, err := newGuard([]netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("::ffff:172.16.0.0/120")})
	if err != nil {
		t.Fatal(err)
	}
	for addr := range strings.FieldsSeq("8.8.8.8 ::ffff:8.8.8.8 2606:4700::1 64:ff9b::808:808 10.1.2.3 ::ffff:10.1.2.3 172.16.0.9") {
		if err := g.check(netip.MustParseAddr(addr)); err != nil {
			t.Errorf("%s is refused: %v", addr, err)
		}
	}
	for addr := range strings.FieldsSeq(`127.0.0.1 ::1 0.0.0.0 :: 10.2.0.1 172.16.1.1 192.168.0.1 169.254.1.1 100.64.0.1
		224.0.0.1 ::ffff:127.0.0.1 fe80::1%eth0 fd00::1 64:ff9b::7f00:1 2002:7f00:1:: 2001::1`) {
		err := g.check(netip.MustParseAddr(addr))
		if err == nil {
			t.Errorf("%s is permitted", addr)
			continue
		}
		_, advice, _ := strings.Cut(err.Error(), "--allow-net ")
		advised, err := newGuard([]netip.Prefix{netip.MustParsePrefix(advice)})
		if err != nil || advised.check(netip.MustParseAddr(addr)) != nil {
			t.Errorf("--allow-net %s does not permit %s", advice, addr)
		}
	}
}

func TestLoopbackIsNotDialledUnlessAllowed(t *testing.T) {
	origin := testenv.NewOrigin(t)
	url := origin.Serve("/a", []byte("a"))
	f, err := New(Config{Spool: openSpool(t, t.TempDir(), 0)})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, url := range []string{url, strings.Replace(url, "127.0.0.1", "localhost", 1)} {
		if e := failure(t, f, Request{URL: mustParse(t, url)}, "--allow-net"); e.Kind != Denied || e.Retryable {
			t.Errorf("%s: got %#v, want a final Denied", url, e)
		}
	}
	if n := origin.Requests(); n != 0 {
		t.Errorf("the origin got %d requests", n)
	}
}
