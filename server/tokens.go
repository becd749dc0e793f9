package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/paging"
)

// plainName is the form of the name of a token or a repository, and plainNameRule says so.
const plainNameRule = "must be up to 64 letters, digits and . _ @ -, beginning with a letter or digit"

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

func showToken(t catalog.Token) api.Token {
	return api.Token{Name: t.Name, Role: api.Role(t.Role), Prefix: t.Prefix, CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt}
}

func checkToken(req api.TokenRequest) (lifetime time.Duration, bad []api.FieldError) {
	fault := func(pointer, detail string) { bad = append(bad, api.FieldError{Pointer: pointer, Detail: detail}) }
	if !plainName.MatchString(req.Name) {
		fault("/name", plainNameRule)
	}
	if !req.Role.Valid() {
		fault("/role", "must be read, fetch, write or admin")
	}
	if req.Prefix != "" {
		if req.Role != api.RoleWrite {
			fault("/prefix", "confines only a write token: any token may read every set")
		} else if err := batch.CheckSetName(req.Prefix); err != nil {
			fault("/prefix", err.Error())
		}
	}
	if req.ExpiresIn != "" {
		var err error
		if lifetime, err = time.ParseDuration(req.ExpiresIn); err != nil || lifetime < time.Millisecond {
			fault("/expires_in", "must be a positive duration such as 720h")
		}
	}
	return lifetime, bad
}

func (s *Service) createToken(w http.ResponseWriter, r *http.Request) error {
	req, err := readJSON[api.TokenRequest](w, r)
	if err != nil {
		return err
	}
	lifetime, bad := checkToken(req)
	if len(bad) > 0 {
		return malformed(bad)
	}
	// With 260 random bits, a plain hash is as hard to reverse as a slow one. The prefix is for secret scanners.
	secret := "larder_" + rand.Text() + rand.Text()
	t, err := s.catalog.CreateToken(r.Context(), catalog.Token{Name: req.Name, Role: string(req.Role), Prefix: req.Prefix}, digest.Of([]byte(secret)), lifetime)
	if errors.Is(err, catalog.ErrTokenExists) {
		return problem(http.StatusConflict, api.CodeConflict, fmt.Sprintf("there is a token named %q already; revoke it, or choose another name", req.Name))
	}
	if err != nil {
		return err
	}
	s.auth.on.Store(true)
	s.log.InfoContext(r.Context(), "token created", "name", t.Name, "role", t.Role, "by", callerOf(r).name)
	reply := showToken(t)
	reply.Token = secret
	w.Header().Set("Cache-Control", "no-store")
	return writeJSON(w, http.StatusCreated, reply)
}

func (s *Service) listTokens(r *http.Request, p paging.Page) (page api.TokenPage, err error) {
	rows, err := s.catalog.Tokens(r.Context(), p.After, p.Ask())
	page.Tokens, page.Next = paging.Fill(p, rows, showToken, func(t catalog.Token) string { return t.Name })
	return page, err
}

func (s *Service) revokeToken(w http.ResponseWriter, r *http.Request) error {
	name := param(r, "name")
	err := catalog.ErrNotFound
	if plainName.MatchString(name) {
		err = s.catalog.RevokeToken(r.Context(), name)
	}
	if errors.Is(err, catalog.ErrNotFound) {
		// What was given may be a token rather than its name, so it is not repeated.
		return notFound("no token has that name; `larder token list` shows the names")
	}
	if err != nil {
		return err
	}
	s.auth.known.InvalidateAll()
	s.log.InfoContext(r.Context(), "token revoked", "name", name, "by", callerOf(r).name)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
