package server

import (
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestDriftIsRecordedAndThePinnedBytesStay(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, func(c *Config) { c.DriftInterval = 20 * time.Millisecond }), testenv.NewOrigin(t)
		steady, _ := publish(origin, "/steady", 1, 100)
		changed, changedBody := publish(origin, "/changed", 2, 100)
		gone, goneBody := publish(origin, "/gone", 3, 100)
		f.complete("team", steady, changed, gone)
		drifts := func(want map[string]api.DriftState) {
			t.Helper()
			eventually(t, "the drift is "+asJSON(want), func() bool {
				got := map[string]api.DriftState{}
				for _, d := range decode[api.DriftPage](t, f.do("GET", "/v1/drift", ""), http.StatusOK).Drift {
					got[path.Base(d.URL)] = d.State
				}
				return maps.Equal(got, want)
			})
		}

		eventually(t, "each URL has been asked again", func() bool { return origin.RequestsFor("/steady") > 2 })
		if n := origin.Downloads(); n != 3 {
			t.Errorf("checking steady URLs cost %d downloads", n-3)
		}
		replacement, _ := publish(origin, "/changed", 4, 100)
		origin.Remove("/gone")
		drifts(map[string]api.DriftState{"changed": api.DriftChanged, "gone": api.DriftGone})
		if !strings.Contains(string(f.do("GET", "/metrics", "").body), "larder_drifted_urls 2\n") || f.has(replacement.SHA256) {
			t.Error("the metric is wrong, or the new bytes were stored")
		}
		f.wantBlob(changedBody)
		f.wantBlob(goneBody)

		origin.Serve("/gone", goneBody)
		f.complete("team", steady, replacement, gone)
		drifts(map[string]api.DriftState{})
	})
}
