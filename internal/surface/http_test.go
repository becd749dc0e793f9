package surface

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/server"
)

func openService(t *testing.T) (ask func(method, path string) *httptest.ResponseRecorder) {
	service, err := server.Open(t.Context(), server.Config{DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	noError(t, err)
	t.Cleanup(func() { noError(t, service.Close()) })
	return func(method, path string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		service.Handler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), method, "http://localhost"+path, nil))
		return reply
	}
}

// TestRoutes lists the routes of openapi.yaml that the service really has. The server's own tests show that it has no others.
func TestRoutes(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromData([]byte(api.OpenAPI()))
	noError(t, err)
	ask := openService(t)
	const unrouted = "there is no such route"
	if said := ask(http.MethodGet, "/nowhere").Body.String(); !strings.Contains(said, unrouted) {
		t.Fatalf("an unknown route is now answered with %s", said)
	}
	var have []string
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			reply := ask(method, strings.NewReplacer("{", "", "}", "").Replace(path))
			if reply.Code == http.StatusMethodNotAllowed || strings.Contains(reply.Body.String(), unrouted) {
				t.Errorf("%s %s is described, but not served", method, path)
			}
			have = append(have, method+" "+path)
			for _, p := range slices.Concat(item.Parameters, operation.Parameters) {
				if p.Value.In == openapi3.ParameterInQuery {
					have = append(have, method+" "+path+"?"+p.Value.Name)
				}
			}
		}
	}
	hold(t, "routes.txt", have)
}

func TestMetrics(t *testing.T) {
	ask := openService(t)
	ask(http.MethodGet, "/healthz")
	scrape := ask(http.MethodGet, "/metrics").Body.String()
	var have []string
	for _, m := range regexp.MustCompile(`(?m)^# TYPE (larder_.*)`).FindAllStringSubmatch(scrape, -1) {
		have = append(have, m[1])
	}
	hold(t, "metrics.txt", have)
}
