package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

func TestMismatchSaysWhenTheURLLastMatched(t *testing.T) {
	var out strings.Builder
	a := app{stderr: printer{w: &out}, said: map[string]bool{}}
	a.reportResult(subject{Artifact: api.Artifact{Name: "my $editor", URL: "https://vendor.example/editor.pkg"}, pinned: true}, api.Result{Name: "my $editor", URL: "https://vendor.example/editor.pkg", Error: &api.Failure{
		Code: api.CodeHashMismatch, Expected: digest.Of([]byte("a")), Actual: digest.Of([]byte("b")),
		LastMatched: time.Date(2026, 11, 2, 12, 0, 0, 0, time.UTC),
	}})
	if want := "This URL served the expected bytes on 2026-11-02. If the change is intended, run: larder pin --update 'my $editor'"; !strings.Contains(out.String(), want) {
		t.Errorf("got:\n%s\nwant %q in it", &out, want)
	}
}
