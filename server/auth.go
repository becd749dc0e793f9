package server

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

// A role may do all that the ones before it may.
type role int

const (
	roleNone role = iota
	roleRead
	roleFetch
	roleWrite
	roleAdmin
)

// guard lets through only the requests that may call a route.
func (s *Service) guard(least role, h handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		switch {
		case least == roleNone || isLocal(r):
		case s.config.AdminToken == "":
			if err := s.checkNeighbour(r); err != nil {
				return err
			}
		case !sameSecret(presented(r), s.config.AdminToken):
			w.Header().Set("WWW-Authenticate", `Basic realm="Larder", charset="UTF-8"`)
			return problem(http.StatusUnauthorized, api.CodeUnauthorized, "a valid token is needed, as a bearer token or as the basic-auth password")
		}
		return h(w, r)
	}
}

// presented returns the token that a request carries.
func presented(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameSecret compares in a time that tells nothing of either, not even a length.
func sameSecret(a, b string) bool {
	x, y := digest.Of([]byte(a)), digest.Of([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// checkNeighbour protects a service with no tokens from the web pages that its user has open. One can send it
// requests from another site, or rebind its own name to the loopback address and so read the replies too.
func (s *Service) checkNeighbour(r *http.Request) error {
	if !s.ownHost(r.Host) {
		return problem(http.StatusForbidden, api.CodeForbidden,
			"with no tokens, only requests addressed to localhost or to --public-url are answered; give --admin-token to serve others")
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	sameSite := site == "same-origin" || site == "none" || site == "" && (origin == "" || originHost == r.Host)
	// Following a link to the service shows the linking page nothing.
	link := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	if !sameSite && !link {
		return problem(http.StatusForbidden, api.CodeForbidden, "requests from another site are refused")
	}
	return nil
}

func (s *Service) ownHost(hostport string) bool {
	host, _, err := net.SplitHostPort(hostport)
	if err != nil {
		host = strings.Trim(hostport, "[]")
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost") {
		return true
	}
	public, err := url.Parse(s.config.PublicURL)
	return err == nil && host != "" && strings.EqualFold(host, public.Hostname())
}
