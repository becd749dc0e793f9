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
	a := app{stderr: printer{w: &out}}
	a.reportResult("larder.yaml:3: editor", api.Result{URL: "https://vendor.example/editor.pkg", Error: &api.Failure{
		Code: api.CodeHashMismatch, Expected: digest.Of([]byte("a")), Actual: digest.Of([]byte("b")),
		LastMatched: time.Date(2026, 11, 2, 12, 0, 0, 0, time.UTC),
	}})
	if want := "This URL served the expected bytes on 2026-11-02."; !strings.Contains(out.String(), want) {
		t.Errorf("got:\n%s\nwant %q in it", &out, want)
	}
}
