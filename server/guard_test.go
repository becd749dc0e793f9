package server

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/testenv"
)

func withAdminToken(c *Config) { c.AdminToken = "the-admin-token" }

// token creates a token and returns its secret.
func (f *fixture) token(req api.TokenRequest) string {
	f.t.Helper()
	token, err := f.CreateToken(f.t.Context(), req)
	if err != nil {
		f.t.Fatal(err)
	}
	return token.Token
}

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

// leastRoles is written apart from the routes on purpose: a new route fails the test until someone has thought about it here.
var leastRoles = map[string]string{
	"GET /healthz":                            "anyone",
	"GET /readyz":                             "anyone",
	"GET /d/{signature}/{sha256}/{filename}":  "anyone",
	"HEAD /d/{signature}/{sha256}/{filename}": "anyone",

	"GET /metrics":                       "read",
	"GET /openapi.yaml":                  "read",
	"GET /v1/batches/{id}":               "read",
	"GET /v1/blobs/{sha256}":             "read",
	"HEAD /v1/blobs/{sha256}":            "read",
	"GET /v1/blobs/{sha256}/{filename}":  "read",
	"HEAD /v1/blobs/{sha256}/{filename}": "read",
	"GET /v1/sets":                       "read",
	"GET /v1/sets/{set}":                 "read",
	"GET /v1/sets/{set}/revisions":       "read",
	"GET /v1/sets/{set}/files/{name}":    "read",
	"HEAD /v1/sets/{set}/files/{name}":   "read",
	"GET /v1/sets/{set}/export":          "read",
	"GET /v1/drift":                      "read",
	"GET /v1/sources":                    "read",
	"GET /v1/why":                        "read",
	"GET /v1/blobs":                      "read",
	"GET /v1/batches":                    "read",
	"GET /":                              "read",
	"GET /ui/{page}":                     "read",
	"GET /v1/status":                     "read",

	"POST /v1/plan":                                                "read",
	"HEAD /helm/{name}/index.yaml":                                 "read",
	"HEAD /v1/sets/{set}/helm/index.yaml":                          "read",
	"GET /v1/repos":                                                "read",
	"GET /helm/{name}/index.yaml":                                  "read",
	"GET /helm/{name}/charts/{chart}/{version}/{filename}":         "read",
	"HEAD /helm/{name}/charts/{chart}/{version}/{filename}":        "read",
	"GET /v1/sets/{set}/helm/index.yaml":                           "read",
	"GET /v1/sets/{set}/helm/charts/{chart}/{version}/{filename}":  "read",
	"HEAD /v1/sets/{set}/helm/charts/{chart}/{version}/{filename}": "read",

	"POST /v1/ensure":        "fetch",
	"GET /v1/registry/tags":  "fetch",
	"GET /v1/registry/chart": "fetch",

	"PUT /v1/blobs/{sha256}":       "write",
	"POST /v1/sets/{set}/rollback": "write",
	"POST /v1/import":              "write",

	"DELETE /v1/sets/{set}":     "admin",
	"DELETE /v1/blobs/{sha256}": "admin",
	"POST /v1/repos/{name}":     "admin",
	"DELETE /v1/repos/{name}":   "admin",
	"POST /v1/gc":               "admin",
	"POST /v1/check":            "admin",
	"GET /v1/tokens":            "admin",
	"POST /v1/tokens":           "admin",
	"DELETE /v1/tokens/{name}":  "admin",
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	f := start(t, testenv.Backend{}, withAdminToken)
	order := []string{"anyone", "read", "fetch", "write", "admin"}
	secrets := map[string]string{"anyone": "not-a-token"}
	for _, role := range order[1:] {
		secrets[role] = f.token(api.TokenRequest{Name: role, Role: api.Role(role)})
	}
	d := digest.Of(nil)
	fillIn := strings.NewReplacer("{sha256}", d.String(), "{signature}", signature(f.service.links.keys[0], d), "{", "", "}", "")

	walked := 0
	err := chi.Walk(f.service.mux(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		walked++
		least := slices.Index(order, leastRoles[method+" "+pattern])
		if least < 0 {
			t.Errorf("%s %s has no rule", method, pattern)
			return nil
		}
		for rank, role := range order {
			got := f.do(method, fillIn.Replace(pattern), "", bearer(secrets[role])...).status
			refusal := http.StatusForbidden
			if role == "anyone" {
				refusal = http.StatusUnauthorized
			}
			if refused := got == http.StatusForbidden || got == http.StatusUnauthorized; refused != (rank < least) || refused && got != refusal {
				t.Errorf("%s %s as %s got %d", method, pattern, role, got)
			}
		}
		return nil
	})
	if err != nil || walked != len(leastRoles) {
		t.Errorf("walked %d routes for %d rules: %v", walked, len(leastRoles), err)
	}
}

func TestOnlyAWriteTokenMovesASetAndOnlyWithinItsPrefix(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f := start(t, b, withAdminToken)
		preview := f.token(api.TokenRequest{Name: "preview", Role: api.RoleFetch})
		staging := f.token(api.TokenRequest{Name: "staging", Role: api.RoleWrite, Prefix: "staging/"})
		for _, c := range []struct {
			token, set string
			dryRun     bool
			want       int
		}{
			{preview, "", false, 200}, {preview, "prod/a", true, 200}, {preview, "prod/a", false, 403},
			{staging, "prod/a", true, 200}, {staging, "prod/a", false, 403}, {staging, "staging", false, 403},
			{staging, "staging/a", false, 200},
		} {
			request := asJSON(api.EnsureRequest{Set: c.set, DryRun: c.dryRun, Artifacts: []api.Artifact{}})
			if r := f.do("POST", "/v1/ensure", request, bearer(c.token)...); r.status != c.want {
				t.Errorf("%s got %d, want %d", request, r.status, c.want)
			}
		}
		sets := decode[api.SetPage](t, f.do("GET", "/v1/sets", ""), http.StatusOK).Sets
		if len(sets) != 1 || sets[0].Name != "staging/a" || sets[0].CreatedBy != "staging" {
			t.Errorf("the sets are %s", asJSON(sets))
		}
	})
}

func TestFirstTokenTurnsAuthenticationOnForGood(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f := start(t, b)
		other := open(t, f.config)
		root := f.token(api.TokenRequest{Name: "root", Role: api.RoleAdmin, ExpiresIn: "1h"})
		basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("anything:"+root))
		for _, replica := range []*fixture{f, other} {
			decode[api.Problem](t, replica.do("POST", "/v1/ensure", `{"artifacts": []}`), http.StatusUnauthorized)
			listed := replica.do("GET", "/v1/tokens", "", "Authorization", basic)
			if page := decode[api.TokenPage](t, listed, http.StatusOK); page.Tokens[0].ExpiresAt.Sub(page.Tokens[0].CreatedAt) != time.Hour || strings.Contains(string(listed.body), root) {
				t.Errorf("the list is %s", listed.body)
			}
		}
		decode[api.Problem](t, f.do("POST", "/v1/tokens", `{"name": "root", "role": "read"}`, bearer(root)...), http.StatusConflict)
		bad := f.do("POST", "/v1/tokens", `{"name": "--admin-token", "role": "owner", "prefix": "a", "expires_in": "-1h"}`, bearer(root)...)
		if p := decode[api.Problem](t, bad, http.StatusBadRequest); len(p.Errors) != 4 {
			t.Errorf("got %s", asJSON(p))
		}

		if err := f.as(root).RevokeToken(t.Context(), "root"); err != nil {
			t.Fatal(err)
		}
		decode[api.Problem](t, f.do("GET", "/v1/status", "", bearer(root)...), http.StatusUnauthorized)
		f = f.restart()
		decode[api.Problem](t, f.do("GET", "/v1/status", ""), http.StatusUnauthorized)
		if _, err := f.service.Client().Status(t.Context()); err != nil {
			t.Errorf("whoever has the catalog itself is locked out: %v", err)
		}
	})
}

func TestRevocationReachesAnotherReplicaWithinTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := catalog.Open(t.Context(), catalog.Config{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		if _, err := c.CreateToken(t.Context(), catalog.Token{Name: "ci", Role: "read"}, digest.Of([]byte("secret")), 0); err != nil {
			t.Fatal(err)
		}
		replica := newAuthenticator(c, "")
		defer replica.close()
		if who, err := replica.identify(t.Context(), "secret"); err != nil || who.role != roleRead {
			t.Fatalf("got %v, %v", who, err)
		}
		if err := c.RevokeToken(t.Context(), "ci"); err != nil {
			t.Fatal(err)
		}
		for range 10 { // Use must not keep it alive.
			time.Sleep(time.Second)
			_, err = replica.identify(t.Context(), "secret")
		}
		if err == nil {
			t.Error("the token still works")
		}
	})
}

func TestExpiredTokenIsRefused(t *testing.T) {
	f := start(t, testenv.Backend{}, withAdminToken)
	brief := f.token(api.TokenRequest{Name: "brief", Role: api.RoleRead, ExpiresIn: "50ms"})
	eventually(t, "the token expires", func() bool { return f.do("GET", "/v1/status", "", bearer(brief)...).status == http.StatusUnauthorized })
}

func TestAnotherSiteCannotRideOnARememberedPassword(t *testing.T) {
	f := start(t, testenv.Backend{}, withAdminToken)
	decode[api.Problem](t, f.do("POST", "/v1/ensure", `{"artifacts": []}`, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden)
}
