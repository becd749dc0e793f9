package fetch

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestWeakETagIsUsedOnlyOnRequest(t *testing.T) {
	f, _ := setUp(t, maxSilence)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `W/"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("index"))
	}))
	defer origin.Close()
	req := Request{URL: mustParse(t, origin.URL)}
	if got := success(t, f, req, []byte("index")).Validators; got != (Validators{}) {
		t.Errorf("got %+v; want no validators", got)
	}
	req.WeakValidators = true
	req.Validators = success(t, f, req, []byte("index")).Validators
	if got, err := f.Fetch(t.Context(), req); err != nil || got.File != nil || got.Validators.ETag != `W/"1"` {
		t.Errorf("Fetch = %+v, %v; want it unchanged", got, err)
	}
}
