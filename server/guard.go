package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/fetch"
)

// A role may do all that the ones before it may.
type role int

const (
	roleUnset role = iota // of a route, a mistake; of a token, a role that only a later version knows
	roleAnyone
	roleRead
	roleFetch
	roleWrite
	roleAdmin
)

var roles = map[api.Role]role{api.RoleRead: roleRead, api.RoleFetch: roleFetch, api.RoleWrite: roleWrite, api.RoleAdmin: roleAdmin}

func (r role) String() string {
	for name, known := range roles {
		if known == r {
			return string(name)
		}
	}
	return "unknown"
}

// A caller is who sent a request.
type caller struct {
	name   string // empty where no token was needed
	role   role
	prefix string // of the sets that it may move
}

type callerKey struct{}

// callerOf returns who sent a request that has passed the guard.
func callerOf(r *http.Request) caller {
	c, _ := r.Context().Value(callerKey{}).(caller)
	return c
}

func forbidden(detail string) *api.Problem {
	return problem(http.StatusForbidden, api.CodeForbidden, detail)
}

func (c caller) needs(least role, to string) error {
	if least == roleUnset || c.role < least {
		return forbidden(fmt.Sprintf("the token %q has the role %s, and %s needs %s", c.name, c.role, to, least))
	}
	return nil
}

// mayMove says why c may not move a set, if it may not.
func (c caller) mayMove(set string) error {
	if err := c.needs(roleWrite, "moving a set (unlike a dry run)"); err != nil {
		return err
	}
	if !strings.HasPrefix(set, c.prefix) {
		return forbidden(fmt.Sprintf("the token %q may move only sets whose names begin with %q", c.name, c.prefix))
	}
	return nil
}

// spender says which credentials of the origins file c may spend. An administrator could make
// a token of any name, so there is nothing to keep from one.
func (c caller) spender() fetch.Spender {
	if c.role == roleAdmin {
		return fetch.Spender{Any: true}
	}
	return fetch.Spender{Token: c.name}
}

// guard lets through only the requests that may call a route.
func (s *Service) guard(least role, h handler) handler {
	if least == roleAnyone {
		return func(w http.ResponseWriter, r *http.Request) error { return discreet(h(w, r)) }
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		c, err := s.identify(r)
		if errors.Is(err, errUnauthorized) {
			w.Header().Set("WWW-Authenticate", `Basic realm="Larder", charset="UTF-8"`)
		}
		if err == nil {
			err = c.needs(least, "this")
		}
		if err != nil {
			return discreet(err)
		}
		return h(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, c)))
	}
}

// discreet keeps the details of an outage, such as a database's address, from a caller who has shown no token. The log has them.
func discreet(err error) error {
	if _, ok := errors.AsType[*api.Problem](err); ok || err == nil {
		return err
	}
	return errors.Join(problem(http.StatusServiceUnavailable, api.CodeUnavailable, "the catalog or the storage is not available; the service's log says why"), err)
}

func (s *Service) identify(r *http.Request) (caller, error) {
	// A browser sends its remembered basic-auth password with another site's requests too, so this holds with tokens or without.
	if crossSite(r) {
		return caller{}, forbidden("requests from another site are refused")
	}
	secret := presented(r)
	required, err := s.auth.required(r.Context(), secret != "" || r.Method != http.MethodGet && r.Method != http.MethodHead)
	switch {
	case err != nil:
		return caller{}, err
	case isLocal(r):
		return caller{role: roleAdmin}, nil
	case required:
		return s.auth.identify(r.Context(), secret)
	case !s.ownHost(r.Host):
		// A web page can rebind its own name to the loopback address, and so be the same site as the service.
		return caller{}, forbidden("with no tokens, only requests addressed to localhost or to --public-url are answered; give --admin-token to serve others")
	default:
		return caller{role: roleAdmin}, nil
	}
}

// crossSite reports whether a page of another site made a browser send r. Following a link does not count,
// since it changes nothing and shows that page nothing.
func crossSite(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		origin := r.Header.Get("Origin")
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && host != r.Host
	default:
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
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
