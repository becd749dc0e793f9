package cli

import "net/netip"

var (
	// privateNets are what a command without a server may reach besides the internet, as curl would.
	privateNets = []string{"127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "::1/128", "fc00::/7"}

	// metadataNets hand out a machine's cloud credentials, which a manifest from a pull request must not get.
	// Most clouds use a link-local address; these lie inside privateNets.
	metadataNets = []string{
		"100.100.100.200/32",     // Alibaba Cloud
		"fd00:ec2::/64",          // AWS
		"fd20:ce::254/128",       // Google Cloud
		"fd00:c1::a9fe:a9fe/128", // Oracle Cloud
		"fd00:a9fe:a9fe::1/128",  // Akamai
		"fd00:42::42/128",        // Scaleway
	}
)

// localNets returns privateNets less metadataNets.
func localNets() []netip.Prefix {
	var nets []netip.Prefix
	for _, text := range privateNets {
		nets = append(nets, netip.MustParsePrefix(text))
	}
	for _, text := range metadataNets {
		hole := netip.MustParsePrefix(text)
		var rest []netip.Prefix
		for _, net := range nets {
			rest = append(rest, subtract(net, hole)...)
		}
		nets = rest
	}
	return nets
}

// subtract returns prefixes that cover net but not hole: at each bit on the way down to hole, the other branch.
func subtract(net, hole netip.Prefix) []netip.Prefix {
	if !net.Overlaps(hole) {
		return []netip.Prefix{net}
	}
	var rest []netip.Prefix
	for bit := net.Bits(); bit < hole.Bits(); bit++ {
		octets := hole.Addr().AsSlice()
		octets[bit/8] ^= 0x80 >> (bit % 8)
		sibling, _ := netip.AddrFromSlice(octets)
		rest = append(rest, netip.PrefixFrom(sibling, bit+1).Masked())
	}
	return rest
}
