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

func TestDriftSpendsNoCredentialOnAURLThatASetMerelyNames(t *testing.T) {
	origin := testenv.NewOrigin(t)
	f := start(t, testenv.Backend{}, restrictOrigin(t, origin), func(c *Config) { c.DriftInterval = 5 * time.Millisecond })
	steady, body := publish(origin, "/steady", 1, 100)
	guarded := origin.Handle("/guarded", func(w http.ResponseWriter, r *http.Request) {
		if _, _, ok := r.BasicAuth(); !ok {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(body)
	})
	withPassword := api.Artifact{URL: strings.Replace(guarded, "//", "//user:password@", 1), SHA256: steady.SHA256}
	f.complete("", withPassword)
	f.complete("team", withPassword, api.Artifact{URL: origin.URL + "/private/x", SHA256: steady.SHA256})
	eventually(t, "drift has been checked twice", func() bool { return origin.RequestsFor("/guarded") > 2 })
	if s, err := f.Status(t.Context()); err != nil || s.DriftedURLs != 0 || origin.RequestsFor("/private/x") != 0 {
		t.Errorf("after %d requests with the credential, the status is %s, %v", origin.RequestsFor("/private/x"), asJSON(s), err)
	}
}
