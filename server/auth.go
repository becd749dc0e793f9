package server

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
)

const (
	// trustToken is how long a replica goes on accepting a token without asking the catalog,
	// and so how long a revocation takes to reach it.
	trustToken = 5 * time.Second
	// trustOpen is the same for the finding that no token has ever been made.
	trustOpen = time.Second
)

// An authenticator tells who is calling. When it cannot reach the catalog, it refuses rather than guesses.
type authenticator struct {
	catalog *catalog.Catalog
	admin   digest.Digest // the hash of the admin token; zero if there is none
	known   *otter.Cache[digest.Digest, catalog.Token]

	on        atomic.Bool // once set, never cleared
	openUntil atomic.Pointer[time.Time]
}

func newAuthenticator(c *catalog.Catalog, adminToken string) *authenticator {
	a := &authenticator{catalog: c, known: otter.Must(&otter.Options[digest.Digest, catalog.Token]{
		MaximumSize:      10_000,
		ExpiryCalculator: otter.ExpiryWriting[digest.Digest, catalog.Token](trustToken),
	})}
	a.openUntil.Store(new(time.Time))
	if adminToken != "" {
		a.admin = digest.Of([]byte(adminToken))
		a.on.Store(true)
	}
	return a
}

func (a *authenticator) close() { a.known.StopAllGoroutines() }

// required reports whether authentication is on. Unless fresh, "no" may be up to trustOpen old.
func (a *authenticator) required(ctx context.Context, fresh bool) (bool, error) {
	if a.on.Load() || !fresh && time.Now().Before(*a.openUntil.Load()) {
		return a.on.Load(), nil
	}
	until := time.Now().Add(trustOpen)
	switch _, err := a.catalog.Setting(ctx, catalog.SettingTokens); {
	case err == nil:
		a.on.Store(true)
	case errors.Is(err, catalog.ErrNotFound):
		a.openUntil.Store(&until)
	default:
		return false, err
	}
	return a.on.Load(), nil
}

var errUnauthorized = problem(http.StatusUnauthorized, api.CodeUnauthorized,
	"a valid token is needed, as a bearer token or as the basic-auth password; this one is missing, unknown, revoked or expired")

// identify returns the caller behind a token, given that authentication is on.
func (a *authenticator) identify(ctx context.Context, secret string) (caller, error) {
	if secret == "" {
		return caller{}, errUnauthorized
	}
	hash := digest.Of([]byte(secret))
	if subtle.ConstantTimeCompare(hash[:], a.admin[:]) == 1 {
		return caller{name: "--admin-token", role: roleAdmin}, nil
	}
	t, ok := a.known.GetIfPresent(hash)
	if !ok {
		var err error
		if t, err = a.catalog.Token(ctx, hash); errors.Is(err, catalog.ErrNotFound) {
			return caller{}, errUnauthorized
		} else if err != nil {
			return caller{}, err
		}
		a.known.Set(hash, t)
	}
	if !t.ExpiresAt.IsZero() && time.Now().After(t.ExpiresAt) {
		return caller{}, errUnauthorized
	}
	return caller{name: t.Name, role: roles[api.Role(t.Role)], prefix: t.Prefix}, nil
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
