package server

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestSetMovesInNumberedRevisions(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, func(c *Config) { c.KeepRevisions = 2 }), testenv.NewOrigin(t)
		one, _ := publish(origin, "/one.pkg", 1, 10)
		two, _ := publish(origin, "/two.pkg", 2, 20)
		for i, step := range []struct {
			artifacts []api.Artifact
			revision  int
			moved     bool
		}{
			{[]api.Artifact{one}, 1, true},
			{[]api.Artifact{one, one}, 1, false},
			{[]api.Artifact{one, two}, 2, true},
			{[]api.Artifact{two, one}, 2, false},
			{[]api.Artifact{}, 3, true},
		} {
			if got := f.complete("team", step.artifacts...); got.Revision != step.revision || got.Moved != step.moved {
				t.Errorf("step %d: got %s", i, asJSON(got))
			}
		}

		var kept []string
		for r, err := range f.Revisions(t.Context(), "team") {
			kept = append(kept, fmt.Sprint(r.Revision, r.ArtifactCount, r.Size, err))
		}
		if want := []string{"3 0 0 <nil>", "2 2 30 <nil>"}; !slices.Equal(kept, want) {
			t.Errorf("kept %q, want %q", kept, want)
		}
		if set, err := f.Set(t.Context(), "team", 2); err != nil || len(set.Artifacts) != 2 || set.Artifacts[1].URL != two.URL {
			t.Errorf("revision 2 is %s, %v", asJSON(set), err)
		}
		decode[api.Problem](t, f.do("GET", "/v1/sets/team?revision=1", ""), http.StatusNotFound)

		if err := f.DeleteSet(t.Context(), "team"); err != nil {
			t.Fatal(err)
		}
		decode[api.Problem](t, f.do("GET", "/v1/sets/team", ""), http.StatusNotFound)
		decode[api.Problem](t, f.do("DELETE", "/v1/sets/team", ""), http.StatusNotFound)
		if got := f.complete("team", one); got.Revision != 4 {
			t.Errorf("a deleted set came back at revision %d", got.Revision)
		}
	})
}

func TestNamesStayText(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		a, body := publish(origin, "/a.pkg", 1, 10)
		a.Name = "50% of ?#+ 'é'"
		names := []string{"%2F", "%_", "'; DROP TABLE sets; --", "<b>&", "Zoo", "prod/👩‍💻 Work stations", "prod/100%", "{now} $1"}
		slices.Sort(names)
		for _, name := range names {
			f.complete(name, a)
			if set, err := f.Set(t.Context(), name, 0); err != nil || set.Name != name || set.Artifacts[0].Name != a.Name {
				t.Errorf("%q came back as %s, %v", name, asJSON(set), err)
			}
			if r := f.do("GET", "/v1/sets/"+url.PathEscape(name)+"/files/"+url.PathEscape(a.Name), ""); string(r.body) != string(body) {
				t.Errorf("the file of %q: %d %s", name, r.status, r.body)
			}
		}

		list := func(prefix string) (got []string) {
			for cursor := ""; ; {
				page := decode[api.SetPage](t, f.do("GET", "/v1/sets?limit=3&prefix="+url.QueryEscape(prefix)+"&cursor="+cursor, ""), http.StatusOK)
				for _, s := range page.Sets {
					got = append(got, s.Name)
				}
				if cursor = page.Next; cursor == "" {
					return got
				}
			}
		}
		for prefix, want := range map[string][]string{"": names, "%": names[:2], "prod/👩": names[6:7], "z": nil} {
			if got := list(prefix); !slices.Equal(got, want) {
				t.Errorf("prefix %q lists %q, want %q", prefix, got, want)
			}
		}
		for _, path := range []string{"/v1/sets/%00", "/v1/sets/%ff", "/v1/sets?prefix=%00", "/v1/sets?cursor=AA", "/v1/sets?limit=0"} {
			decode[api.Problem](t, f.do("GET", path, ""), http.StatusBadRequest)
		}
	})
}

func TestLaterBatchWins(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		quick, _ := publish(origin, "/quick.pkg", 1, 10)
		f.complete("reaffirmed", quick)
		f.complete("deleted", quick)
		slow, _ := publish(origin, "/slow.pkg", 2, 10_000)
		_, release := origin.Gate("/slow.pkg")
		var ids []string
		for _, set := range []string{"moved", "reaffirmed", "deleted"} {
			request := asJSON(api.EnsureRequest{Set: set, Artifacts: []api.Artifact{slow}})
			ids = append(ids, decode[api.Batch](t, f.do("POST", "/v1/ensure?wait=0s", request), http.StatusAccepted).ID)
		}

		f.complete("moved", quick)
		f.complete("reaffirmed", quick)
		if err := f.DeleteSet(t.Context(), "deleted"); err != nil {
			t.Fatal(err)
		}
		release()
		for i, revision := range []int{1, 1, 0} {
			got := decode[api.Batch](t, f.do("GET", "/v1/batches/"+ids[i]+"?wait=1m", ""), http.StatusOK)
			if got.Status != api.BatchFailed || got.Error == nil || got.Error.Code != api.CodeSuperseded || got.Revision != revision {
				t.Errorf("the earlier batch ended as %s", asJSON(got))
			}
		}
	})
}
