package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestPlanNeedsOnlyAReadTokenAndAsksNoOrigin(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, repo := start(t, b, withAdminToken), newChartRepo(t)
		file := func(name string, seed uint64) api.Artifact {
			a, _ := publish(repo.Origin, fmt.Sprint("/", name, seed), seed, 10)
			a.Name = name
			return a
		}
		repo.add("redis", "1.0.0")
		repo.add("nginx", "1.0.0")
		kept, floating, forgotten, held := file("kept", 1), file("floating", 2), file("forgotten", 3), file("held", 4)
		floating.SHA256 = digest.Digest{}
		f.complete("prod", kept, floating, forgotten, file("changed", 5), file("removed", 6), repo.chart("redis", "1.0.0"), repo.chart("nginx", "1.0.0"))
		f.complete("", held)
		asked := repo.Requests()

		forgotten.URL += "-v2"
		reader := f.as(f.token(api.TokenRequest{Name: "reader", Role: api.RoleRead}))
		plan, err := reader.Plan(t.Context(), api.EnsureRequest{Set: "prod", Artifacts: []api.Artifact{
			kept, kept, floating, forgotten, file("changed", 7), held, file("new", 8),
			repo.chart("redis", "1.0.0"), repo.chart("nginx", "2.0.0"), {SHA256: digest.Of(nil), Optional: true},
		}})
		noError(t, err)
		var got []string
		for _, c := range plan.Sets[0].Changes {
			got = append(got, strings.TrimSpace(fmt.Sprintln(c.Name, c.Action, c.Cached, len(c.Warnings))))
		}
		want := []string{
			"kept keep true 0", "floating check true 0", "forgotten change true 1", "changed change false 0", "held add true 0",
			"new add false 0", "redis keep true 0", "nginx change false 0", "removed remove true 0",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if set, err := f.Set(t.Context(), "prod", 0); err != nil || set.Revision != 1 || repo.Requests() != asked {
			t.Errorf("the plan moved the set or asked the origin: %v", err)
		}
	})
}
