package server

import (
	"net/http"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestReplicaThatWaitedForAPageStillLearnsWhereItIs(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	other := open(t, f.config)
	moved := origin.Serve("/new/page", []byte("<a href=file.whl>"))
	page := api.Artifact{Accept: "text/html", URL: origin.Handle("/old", http.RedirectHandler(moved, http.StatusFound).ServeHTTP)}
	request := asJSON(api.EnsureRequest{Artifacts: []api.Artifact{page}})
	arrived, release := origin.Gate("/new/page")
	f.do("POST", "/v1/ensure?wait=0s", request)
	<-arrived
	waiter := decode[api.Batch](t, other.do("POST", "/v1/ensure?wait=200ms", request), http.StatusAccepted)
	release()
	if got := decode[api.Batch](t, other.do("GET", "/v1/batches/"+waiter.ID+"?wait=1m", ""), http.StatusOK).Artifacts[0]; got.Location != moved {
		t.Errorf("got %s", asJSON(got))
	}
}
