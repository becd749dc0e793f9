package server

import (
	"context"
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestBatchOutlivesARestart(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		a, _ := publish(origin, "/slow.pkg", 1, 10_000)
		arrived, release := origin.Gate("/slow.pkg")
		private := api.Artifact{URL: origin.Handle("/private.pkg", func(w http.ResponseWriter, r *http.Request) {
			if _, _, ok := r.BasicAuth(); ok {
				<-r.Context().Done()
			}
			w.WriteHeader(http.StatusUnauthorized)
		})}
		private.URL, private.Optional = strings.Replace(private.URL, "//", "//user:password@", 1), true

		waiter := make(chan reply)
		go func() {
			waiter <- f.do("POST", "/v1/ensure", asJSON(api.EnsureRequest{Set: "team", Artifacts: []api.Artifact{a, private}}))
		}()
		<-arrived
		next := f.restart()
		cut := <-waiter
		decode[api.Problem](t, cut, http.StatusGatewayTimeout)
		release()

		path := strings.TrimPrefix(cut.header.Get("Location"), f.server.URL)
		got := decode[api.Batch](t, next.do("GET", path+"?wait=1m", ""), http.StatusOK)
		if got.Artifacts[0].Status != api.ResultFetched || got.Status != api.BatchFailed || got.Revision != 0 || !strings.Contains(got.Artifacts[1].Error.Message, "--origins") {
			t.Errorf("got %s", asJSON(got))
		}
	})
}

func TestInterruptedCommandMovesNoSetLater(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/slow.pkg", 1, 10_000)
	_, release := origin.Gate("/slow.pkg")
	ctx, interrupt := context.WithCancel(t.Context())
	var id string
	_, _ = f.service.Client().Ensure(ctx, api.EnsureRequest{Set: "team", Artifacts: []api.Artifact{a}}, func(b *api.Batch) { id = b.ID; interrupt() })
	f = f.restart()
	release()
	if got := decode[api.Batch](t, f.do("GET", "/v1/batches/"+id+"?wait=1m", ""), http.StatusOK); got.Status != api.BatchFailed || got.Revision != 0 {
		t.Errorf("got %s", asJSON(got))
	}
}

func TestCommandThatLosesItsLeaseEnds(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/slow.pkg", 1, 10_000)
	_, release := origin.Gate("/slow.pkg")
	db, err := sql.Open("sqlite", filepath.Join(f.config.DataDir, "catalog.db")+"?_pragma=busy_timeout(30000)")
	noError(t, err)
	defer db.Close()
	b, err := f.service.Client().Ensure(t.Context(), api.EnsureRequest{Artifacts: []api.Artifact{a}}, func(*api.Batch) {
		_, err := db.ExecContext(t.Context(), `UPDATE leases SET token = 'lost', expires_at = expires_at * 2 WHERE name LIKE 'batch:%'`)
		noError(t, err)
		release()
	})
	if err != nil || b.Status != api.BatchFailed || b.Error == nil {
		t.Errorf("got %s, %v", asJSON(b), err)
	}
}
