package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/store"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// fixture is a service behind a real HTTP server. Every reply that it gives is held against openapi.yaml.
type fixture struct {
	*api.Client
	t       *testing.T
	config  Config
	service *Service
	server  *httptest.Server
	http    *http.Client
	log     *logBuffer
}

// start opens a service on a backend; the zero backend is SQLite and a folder.
func start(t *testing.T, b testenv.Backend, adjust ...func(*Config)) *fixture {
	t.Helper()
	config := Config{
		DataDir: t.TempDir(), Database: b.Database, Storage: b.Storage,
		AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
	}
	for _, f := range adjust {
		f(&config)
	}
	return open(t, config)
}

func open(t *testing.T, config Config) *fixture {
	t.Helper()
	f := &fixture{t: t, config: config, log: &logBuffer{}}
	config.Logger = slog.New(slog.NewTextHandler(f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	if f.service, err = Open(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	f.server = httptest.NewServer(f.service.Handler())
	t.Cleanup(f.stop)
	f.http = &http.Client{Transport: conforming{t, f.server.Client().Transport}}
	f.Client = f.as(config.AdminToken)
	return f
}

// as returns a client that has a token.
func (f *fixture) as(token string) *api.Client {
	client, err := api.NewClient(f.server.URL, api.WithHTTPClient(f.http), api.WithToken(token))
	if err != nil {
		f.t.Fatal(err)
	}
	return client
}

func (f *fixture) stop() {
	f.service.stop()
	f.server.Close()
	if err := f.service.Close(); err != nil {
		f.t.Error(err)
	}
}

// restart stops the service and opens another on the same data.
func (f *fixture) restart() *fixture {
	f.stop()
	return open(f.t, f.config)
}

// ensure runs a batch, whatever its outcome.
func (f *fixture) ensure(req api.EnsureRequest) *api.Batch {
	f.t.Helper()
	b, err := f.Ensure(f.t.Context(), req, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	return b
}

// complete runs a batch that must succeed.
func (f *fixture) complete(set string, artifacts ...api.Artifact) *api.Batch {
	f.t.Helper()
	b := f.ensure(api.EnsureRequest{Set: set, Artifacts: artifacts})
	if b.Status != api.BatchCompleted {
		f.t.Fatalf("the batch did not complete: %s", asJSON(b))
	}
	return b
}

// result runs a batch of one artifact, and checks its status.
func (f *fixture) result(a api.Artifact, want api.ResultStatus) api.Result {
	f.t.Helper()
	got := f.ensure(api.EnsureRequest{Artifacts: []api.Artifact{a}}).Artifacts[0]
	if got.Status != want {
		f.t.Fatalf("want %s, got %s", want, asJSON(got))
	}
	return got
}

// wantBlob checks that the service gives back exactly these bytes.
func (f *fixture) wantBlob(body []byte) {
	f.t.Helper()
	var got bytes.Buffer
	if _, err := f.Download(f.t.Context(), digest.Of(body), &got); err != nil || !bytes.Equal(got.Bytes(), body) {
		f.t.Fatalf("download: got %d bytes and %v, want the %d stored", got.Len(), err, len(body))
	}
}

// reply is a whole HTTP response.
type reply struct {
	status int
	header http.Header
	body   []byte
	err    error // of a reply that was cut
}

// do sends a request with the admin token, unless the headers (names and values in turn) say otherwise.
func (f *fixture) do(method, target, body string, headers ...string) reply {
	f.t.Helper()
	if strings.HasPrefix(target, "/") {
		target = f.server.URL + target
	}
	req, err := http.NewRequestWithContext(f.t.Context(), method, target, strings.NewReader(body))
	if err != nil {
		f.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+f.config.AdminToken)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	resp, err := f.http.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, data, err}
}

// decode checks a reply's status and reads its JSON.
func decode[T any](t *testing.T, r reply, status int) T {
	t.Helper()
	var v T
	if r.status != status || r.err != nil {
		t.Fatalf("got %d, %v, %s; want %d", r.status, r.err, r.body, status)
	}
	if err := json.Unmarshal(r.body, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func asJSON[T any](v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// store opens the service's storage behind its back.
func (f *fixture) store() store.Store {
	f.t.Helper()
	s, err := store.Open(f.t.Context(), f.service.config.storageURL())
	if err != nil {
		f.t.Fatal(err)
	}
	return s
}

// objects lists what is really in storage.
func (f *fixture) objects() []store.Object {
	f.t.Helper()
	var list []store.Object
	for object, err := range f.store().List(f.t.Context()) {
		if err != nil {
			f.t.Fatal(err)
		}
		list = append(list, object)
	}
	return list
}

// publish puts seeded bytes on an origin, and returns them with the artifact that pins them.
func publish(origin *testenv.Origin, path string, seed uint64, size int) (api.Artifact, []byte) {
	body := testenv.Bytes(seed, size)
	return api.Artifact{URL: origin.Serve(path, body), SHA256: digest.Of(body)}, body
}

// eventually waits for something that no event announces, such as a deadline passing on the database's clock.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

var specification = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	doc, err := openapi3.NewLoader().LoadFromData([]byte(api.OpenAPI()))
	if err != nil {
		panic(err)
	}
	if err := doc.Validate(context.Background()); err != nil {
		panic(err)
	}
	// The document leaves room for later fields. Today's replies may have only those that it names.
	for _, schema := range doc.Components.Schemas {
		if schema.Value.Type.Is("object") {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	router, err := gorillamux.NewRouter(doc)
	if err != nil {
		panic(err)
	}
	return doc, router
})

// conforming fails the test when a reply is not as openapi.yaml describes it.
type conforming struct {
	t    *testing.T
	next http.RoundTripper
}

func (c conforming) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	_, router := specification()
	route, params, err := router.FindRoute(req)
	if err != nil {
		if resp.StatusCode < http.StatusBadRequest {
			c.t.Errorf("%s %s was answered, but is not in openapi.yaml", req.Method, req.URL.Path)
		}
		return resp, nil
	}
	isJSON := strings.HasSuffix(resp.Header.Get("Content-Type"), "json") && resp.Header.Get("Content-Encoding") == ""
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route},
		Status:                 resp.StatusCode,
		Header:                 resp.Header,
		Body:                   resp.Body,
		Options:                &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: !isJSON},
	}
	if resp.StatusCode < http.StatusMultipleChoices && req.Method != http.MethodHead && route.Operation.Responses.Status(resp.StatusCode) == nil {
		c.t.Errorf("%s %s: openapi.yaml has no status %d", req.Method, req.URL.Path, resp.StatusCode)
	}
	if err := openapi3filter.ValidateResponse(req.Context(), input); err != nil && req.Context().Err() == nil {
		c.t.Errorf("%s %s: %v", req.Method, req.URL.Path, err)
	}
	if input.Body != nil {
		resp.Body = input.Body
	}
	return resp, nil
}
