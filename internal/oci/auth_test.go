package oci

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/testenv"
)

func login(match, password, more string) string {
	return fmt.Sprintf("{match: %q, username: ci, password: %q, %s}", match, password, more)
}

func stocked(t *testing.T) *testenv.Registry {
	t.Helper()
	r := testenv.NewRegistry(t)
	r.Push(t, "charts/web", "1.0.0", archive, nil)
	return r
}

func TestBasicAuth(t *testing.T) {
	t.Parallel()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	must(t, err)
	r := stocked(t).With(t, "REGISTRY_AUTH=htpasswd", "REGISTRY_AUTH_HTPASSWD_REALM=test",
		"REGISTRY_AUTH_HTPASSWD_PATH="+writeFile(t, "htpasswd", append([]byte("ci:"), hash...)))
	chart := "oci://" + r.Host + "/charts/web"
	for _, match := range []string{chart, "oci://" + r.Host, "https://" + r.Host + "/v2/charts", "http://" + r.Host} {
		pull(t, newClient(t, login(match, password, "")), chart, "1.0.0", anyone, archive)
	}
	for _, origin := range []string{login(chart, password+"x", ""), login(chart+"2", password, "")} {
		wantError(t, resolveError(t, newClient(t, origin), chart), fetch.Error{Status: 401}, "--origins")
	}
}

// tokenService lets the user ci pull charts/web. It returns the settings of a registry that trusts it.
func tokenService(t *testing.T, issued *atomic.Int32) (url string, env []string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		access := ""
		if user, given, ok := req.BasicAuth(); user == "ci" && given == password {
			access = `{"type":"repository","name":"charts/web","actions":["pull"]}`
		} else if ok {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"errors":[{"code":"DENIED","message":%q}]}`, given)
			return
		}
		signed := encode(fmt.Appendf(nil, `{"alg":"ES256","x5c":[%q]}`, base64.StdEncoding.EncodeToString(cert))) + "." +
			encode(fmt.Appendf(nil, `{"iss":"test","aud":"test","exp":%d,"access":[%s]}`, template.NotAfter.Unix(), access))
		sum := sha256.Sum256([]byte(signed))
		r, s, err := ecdsa.Sign(rand.Reader, key, sum[:])
		if err != nil {
			panic(err)
		}
		issued.Add(1)
		signature := append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...)
		_ = json.NewEncoder(w).Encode(map[string]string{"token": signed + "." + encode(signature)})
	}))
	t.Cleanup(server.Close)
	return server.URL, []string{
		"REGISTRY_AUTH=token", "REGISTRY_AUTH_TOKEN_REALM=" + server.URL,
		"REGISTRY_AUTH_TOKEN_SERVICE=test", "REGISTRY_AUTH_TOKEN_ISSUER=test",
		"REGISTRY_AUTH_TOKEN_ROOTCERTBUNDLE=" + writeFile(t, "root.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
	}
}

func TestTokenAuthServesOnlyThoseWhoMaySpend(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	service, env := tokenService(t, &issued)
	chart := "oci://" + stocked(t).With(t, env...).Host + "/charts/web"

	c := newClient(t, login(chart, password, "tokens: [release]"))
	got := pull(t, c, chart, "1.0.0", fetch.Spender{Token: "release"}, archive)
	if issued.Load() != 1 {
		t.Errorf("three requests took %d tokens; want 1", issued.Load())
	}
	wantError(t, resolveError(t, c, chart), fetch.Error{Kind: fetch.Denied}, "may not use")
	_, err := c.Open(t.Context(), got.Archive, fetch.Spender{Token: "other"})
	wantError(t, err, fetch.Error{Kind: fetch.Denied}, "may not use")

	// A login for the token service alone is not this registry's to use.
	for _, origin := range []string{"", login(chart, password+"x", ""), login(service, password, "")} {
		wantError(t, resolveError(t, newClient(t, origin), chart), fetch.Error{Status: 401}, "--origins")
	}
}

func TestHTTPSRegistryIsNeverDowngraded(t *testing.T) {
	t.Parallel()
	dir, plain := t.TempDir(), stocked(t)
	_, err := testenv.WriteCertificate(dir)
	must(t, err)
	ca := filepath.Join(dir, testenv.CertificateFile)
	secure := []string{"REGISTRY_HTTP_TLS_CERTIFICATE=" + ca, "REGISTRY_HTTP_TLS_KEY=" + filepath.Join(dir, testenv.PrivateKeyFile)}
	trust := fmt.Sprintf("caFile: %q", ca)

	chart := "oci://" + plain.With(t, secure...).Host + "/charts/web"
	got := pull(t, newClient(t, login(chart, password, trust)), chart, "1.0.0", anyone, archive)
	if !strings.HasPrefix(got.Archive.URL.Source(), "https://") {
		t.Errorf("the archive is at %s; want https", got.Archive.URL)
	}
	wantError(t, resolveError(t, newClient(t), chart), fetch.Error{}, "not trusted")

	var issued atomic.Int32
	_, env := tokenService(t, &issued)
	chart = "oci://" + plain.With(t, append(env, secure...)...).Host + "/charts/web"
	wantError(t, resolveError(t, newClient(t, login(chart, password, trust)), chart), fetch.Error{Kind: fetch.Denied}, "plain http")
	if issued.Load() != 0 {
		t.Error("the password went to a token service on plain http")
	}
}
