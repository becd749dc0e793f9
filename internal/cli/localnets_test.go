package cli

import (
	"net/netip"
	"slices"
	"testing"
)

func TestLocalNetsLeaveOutLinkLocalAndMetadataAddresses(t *testing.T) {
	nets := localNets()
	for want, addresses := range map[bool][]string{
		true:  {"127.0.0.1", "::1", "10.1.2.3", "172.31.0.1", "192.168.1.1", "100.64.0.1", "100.100.100.199", "100.100.100.201", "fc00::1", "fd00:ec3::1", "fd20:ce::255"},
		false: {"169.254.169.254", "fe80::1", "0.0.0.0", "100.100.100.200", "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "fd00:c1::a9fe:a9fe"},
	} {
		for _, text := range addresses {
			addr := netip.MustParseAddr(text)
			if got := slices.ContainsFunc(nets, func(p netip.Prefix) bool { return p.Contains(addr) }); got != want {
				t.Errorf("%s: covered is %t, want %t", addr, got, want)
			}
		}
	}
}
