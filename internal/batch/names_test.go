package batch

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

func namesOf(t *testing.T, artifacts ...api.Artifact) []string {
	t.Helper()
	req, bad := Parse(api.EnsureRequest{Set: "s", Artifacts: artifacts})
	if len(bad) > 0 {
		t.Fatal(bad)
	}
	var names []string
	for _, it := range req.items {
		names = append(names, it.name)
	}
	return names
}

func TestNameIsDerivedFromTheURL(t *testing.T) {
	d := digest.Of(nil)
	got := namesOf(t, api.Artifact{URL: "https://v.example/a/My%20App.pkg?x=1"}, api.Artifact{URL: "https://v.example/"}, api.Artifact{SHA256: d})
	if want := []string{"My App.pkg", "v.example", d.String()}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSuffixKeepsTheExtensionAndSurvivesANewPin(t *testing.T) {
	arm, amd := api.Artifact{URL: "https://v.example/arm/tool.tar.gz"}, api.Artifact{URL: "https://v.example/amd/tool.tar.gz"}
	before := namesOf(t, arm, amd)
	arm.SHA256 = digest.Of(nil)
	if after := namesOf(t, arm, amd); !slices.Equal(before, after) || before[0] == before[1] || !strings.HasSuffix(before[0], ".tar.gz") {
		t.Errorf("got %q, then %q", before, after)
	}
}

func TestDerivedNamesAreUniqueSafeAndIndependentOfOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 300 {
		artifacts := []api.Artifact{{Name: pick("x.pkg", "other"), URL: "https://a.example/" + pick("x.pkg", "named")}}
		for range 1 + random.IntN(12) {
			a := api.Artifact{URL: "https://" + pick("a", "b") + ".example/" + pick("", "1/", "2/") + pick("x.pkg", "", "..", "%2F", "%20", strings.Repeat("é", 300))}
			if random.IntN(2) == 0 {
				a.SHA256 = digest.Of([]byte(pick("1", "2")))
			}
			artifacts = append(artifacts, a)
		}
		names := namesOf(t, artifacts...)
		for i, a := range artifacts {
			if err := checkName(names[i]); err != nil {
				t.Fatalf("%s is named %q: %v", a.URL, names[i], err)
			}
			for j, b := range artifacts[:i] {
				if same := a.URL == b.URL && a.SHA256 == b.SHA256; same != (names[i] == names[j]) {
					t.Fatalf("%v is named %q, and %v %q", a, names[i], b, names[j])
				}
			}
		}
		slices.Reverse(artifacts)
		slices.Reverse(names)
		if reversed := namesOf(t, artifacts...); !slices.Equal(names, reversed) {
			t.Fatalf("got %q one way and %q the other", names, reversed)
		}
	}
}
