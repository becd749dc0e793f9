package fetch

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
	"github.com/larder-cache/larder/internal/yamlfile"
)

func loadIn(t *testing.T, dir, text string) (*Origins, error) {
	t.Helper()
	file := filepath.Join(dir, "origins.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadOrigins(file)
}

func mustLoad(t *testing.T, dir, entries string, args ...any) *Origins {
	t.Helper()
	origins, err := loadIn(t, dir, "origins:\n"+fmt.Sprintf(entries, args...))
	if err != nil {
		t.Fatal(err)
	}
	return origins
}

// trusting returns origins that trust server's certificate at match.
func trusting(t *testing.T, server *httptest.Server, match string) *Origins {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return mustLoad(t, dir, "- {match: %q, caFile: ca.pem}", match)
}

func TestCredentialNeverReachesARedirectsTarget(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	other := testenv.NewOrigin(t)
	t.Setenv("SECRET", "hunter2")
	f.router.origins = mustLoad(t, "", `
- match: %s/private
  username: me
  password: $$${SECRET}
  headers: {X-Key: "${SECRET}", Cookie: "s=${SECRET}", user-agent: hunter2}
- {match: "%s/own", headers: {X-Own: own}}`, origin.URL, other.URL)
	echo := func(w http.ResponseWriter, r *http.Request) { _ = r.Header.Write(w) }
	const bare = "Accept: */*\r\nAccept-Encoding: identity\r\nUser-Agent: larder-test\r\n"
	for target, want := range map[string]string{
		other.Handle("/private/b", echo): bare,
		origin.Handle("/public", echo):   bare,
		other.Handle("/own", echo):       bare + "X-Own: own\r\n",
	} {
		start := origin.Handle("/private/a", func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "$hunter2" || r.UserAgent() != "hunter2" || r.Header.Get("X-Key") != "hunter2" {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			redirectTo(target)(w, r)
		})
		success(t, f, Request{URL: mustParse(t, start+"?key=hunter2")}, []byte(want))
	}
}

func TestOnlyListedTokensSpendACredential(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	f.router.origins = mustLoad(t, "", `- {match: "%s/private", headers: {X-Key: hunter2}, tokens: [release]}`, origin.URL)
	private := origin.Serve("/private/a", nil)
	urls := []URL{mustParse(t, private), mustParse(t, origin.Handle("/a", redirectTo(private)))}
	for _, u := range urls {
		for _, s := range []Spender{{}, {Token: "preview"}} {
			if e := failure(t, f, Request{URL: u, Spender: s}, origin.URL+"/private"); e.Kind != Denied || origin.RequestsFor("/private/a") != 0 {
				t.Errorf("%+v: got %#v after %d requests", s, e, origin.RequestsFor("/private/a"))
			}
		}
	}
	success(t, f, Request{URL: urls[0], Spender: Spender{Any: true}}, nil)
	success(t, f, Request{URL: urls[1], Spender: Spender{Token: "release"}}, nil)
}

func TestAuthorityIsTrustedOnlyForItsOwnMatch(t *testing.T) {
	f, _ := setUp(t, maxSilence)
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a") }))
	defer secure.Close()
	f.router.origins = trusting(t, secure, secure.URL+"/ours/")
	success(t, f, Request{URL: mustParse(t, secure.URL+"/ours/a")}, []byte("a"))
	if e := failure(t, f, Request{URL: mustParse(t, secure.URL+"/theirs/a")}, "not trusted"); e.Retryable {
		t.Errorf("%v is retryable", e)
	}
}

func TestLongestWholeMatchWins(t *testing.T) {
	origins := mustLoad(t, "", "- match: https://h/a/b\n- match: https://H:443/a/\n")
	for want, urls := range map[string]string{
		"https://h/a/":  "https://h/a https://h/a/bc https://h/%61/x?p=/../ https://h/a/group%2Fproject/x https://h/a/v1..2",
		"https://h/a/b": "https://h/a/b https://h/a/b/c",
		"": `http://h/a https://h:444/a https://g.h/a https://h/ab https://h/A https://h//a https://h/a%2Fb https://h/a/../x https://h/a/./x
			https://h/a/%2e%2E/x https://h/a/..%2fx https://h/a/..%5Cx https://h/a/..\x https://h/a/%252e%252e/x https://h/a/..;/x https://h/a/%c0%ae%c0%ae/x`,
	} {
		for url := range strings.FieldsSeq(urls) {
			var got URL
			if e := origins.lookup(mustParse(t, url)); e != nil {
				got = e.match
			}
			if got.Source() != want {
				t.Errorf("%s matches %q, want %q", url, got, want)
			}
		}
	}
	for text := range awkwardTexts {
		if u, err := ParseURL("https://h/a/" + text); err == nil && origins.lookup(u) != nil {
			target, _, _ := strings.Cut(u.target, "?")
			if served := path.Clean(strings.ReplaceAll(unescape(target), `\`, "/")); !strings.HasPrefix(served+"/", "/a/") {
				t.Fatalf("%s gets a credential, but may be served as %s", u, served)
			}
		}
	}
}

func TestBadOriginsFileNamesTheLineAndNoSecret(t *testing.T) {
	t.Setenv("EMPTY", "")
	t.Setenv("BROKEN", "hunter2\nx")
	for line, cause := range map[string]string{
		"pasword: hunter2":                      `did you mean "password"`,
		"password: hunter2":                     "needs a username",
		"password: hunter2${EMPTY}":             "EMPTY is unset",
		"password: ${hunter2":                   "${NAME}",
		"password: *hunter2":                    "anchor",
		"password: !hunter2 x":                  "tag",
		"headers: Bearer hunter2":               "must be a mapping",
		"headers: {X-Key:hunter2}":              "name is not valid",
		"headers: {range: hunter2}":             "Range cannot be set",
		`headers: {X-Key: "${BROKEN}"}`:         "line break",
		"headers: {a: hunter2, A: hunter2}":     "twice",
		"<<: {password:hunter2}":                "unknown key",
		"caFile: missing.pem":                   "missing.pem",
		"caFile: origins.yaml":                  "no certificate",
		"headers: {A: Bearer\u00a0hunter2}":     "no-break space",
		"tokens: []":                            "at least one",
		"\r- match: https://h":                  "matched twice",
		"\r- match: https://me:hunter2@g/":      "user info",
		"\r- match: https://g/?token=hunter2":   "no query",
		"\r- match: https://g/a/../b":           "dot segments",
		"\r- headers: {Authorization: hunter2}": "needs a match",
	} {
		_, err := loadIn(t, t.TempDir(), strings.Replace("origins:\n- match: https://h/\n  "+line+"\n", "  \r", "", 1))
		if got := fmt.Sprint(err); !strings.Contains(got, "origins.yaml:3: ") || !strings.Contains(got, cause) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %v, want line 3, %q and no secret", line, err, cause)
		}
	}
}

func checkOriginsFile(t *testing.T, text string) {
	t.Helper()
	file, err := yamlfile.Parse("origins.yaml", []byte(text))
	if err != nil || strings.Contains(text, "caFile") { // A made-up path must not be opened.
		return
	}
	origins, err := readOrigins(file, "")
	if err != nil {
		return
	}
	for _, e := range origins.entries {
		if origins.lookup(e.match) != e {
			t.Fatalf("%q: %s does not match itself", text, e.match)
		}
		for name := range e.header {
			if strings.ContainsAny(name+e.header.Get(name), "\r\n\x00") {
				t.Fatalf("%q: the header %q cannot be sent", text, name)
			}
		}
	}
}

func TestAnyOriginsFileThatLoadsCanBeUsed(t *testing.T) {
	for text := range awkwardTexts {
		checkOriginsFile(t, fmt.Sprintf("origins: [{match: %q, headers: {X-Key: %q}}, {match: 'https://h/a'}]", "https://h/"+text, text))
	}
}

func FuzzOriginsFile(f *testing.F) {
	f.Add("origins:\n- match: https://h/a/\n  headers: {X-Key: a$$b}\n  username: u\n  password: p\n  tokens: [t]\n- match: https://h/\n")
	f.Fuzz(checkOriginsFile)
}
