package lock

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/pypi"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestYankedVersionIsOfferedOnlyIfNothingElseIsExact(t *testing.T) {
	releases := []pypi.Release{{Version: "2", Yanked: true}, {Version: "1+b", Yanked: true}, {Version: "1+a"}}
	for version, chosen := range map[string][]string{"": {"1+a"}, "==1": {"1+a"}, "==1+b": {"1+b"}, "==2": {"2"}} {
		constraint, err := pypi.ParseConstraint(version)
		p := project{want: want{allows: constraint.Allows, exact: constraint.Exact()}, releases: releases}
		if got := slices.DeleteFunc(p.versions(), func(v string) bool { return !constraint.Allows(v) }); err != nil || !slices.Equal(got, chosen) {
			t.Errorf("%q may be %q, %v; want %q", version, got, err, chosen)
		}
	}
}

func TestWheelIsReadWhateverItsAddressEndsIn(t *testing.T) {
	origin := testenv.NewOrigin(t)
	wheel := testenv.NewPythonIndex(t, origin).Add("plugin", "1.0", "core>=3")
	page := fmt.Appendf(nil, `{"files":[{"filename":"plugin-1.0-py3-none-any.whl","url":"/files/7","hashes":{"sha256":"%s"}}]}`, digest.Of(wheel))
	for _, blob := range [][]byte{wheel, page} {
		origin.Serve("/v1/blobs/"+digest.Of(blob).String(), blob)
	}
	client, err := api.NewClient(origin.URL)
	if err != nil {
		t.Fatal(err)
	}
	held := func(_ context.Context, req api.EnsureRequest) (*api.Batch, error) {
		return &api.Batch{Artifacts: []api.Result{{Status: api.ResultHit, SHA256: req.Artifacts[0].SHA256}}}, nil
	}
	r := &resolution{Service: Service{client, held}, wants: []want{{Spec: gitops.Spec{Package: "plugin"}}, {Spec: gitops.Spec{Package: "core"}}}}
	plugin, err := r.openProject(t.Context(), r.wants[0], digest.Of(page), origin.URL)
	if err != nil {
		t.Fatal(err)
	}
	entry, _, _ := plugin.entry(t.Context(), "1.0")
	if got, err := plugin.requires(t.Context(), entry); err != nil || len(got) != 1 || got[0].On != "core" {
		t.Errorf("requires = %+v, %v; want core", got, err)
	}
}
