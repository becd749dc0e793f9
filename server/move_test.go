package server

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestRollbackIsANewRevision(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, withAdminToken), testenv.NewOrigin(t)
		one, _ := publish(origin, "/1", 1, 10)
		two, _ := publish(origin, "/2", 2, 10)
		f.complete("team", one)
		decode[api.Problem](t, f.do("POST", "/v1/sets/team/rollback", ""), http.StatusConflict)
		f.complete("team", two)
		for _, step := range []struct {
			to, revision int
			want         api.Artifact
		}{{0, 3, one}, {1, 3, one}, {2, 4, two}} {
			if set, err := f.Rollback(t.Context(), "team", step.to); err != nil || set.Revision != step.revision || set.Artifacts[0].SHA256 != step.want.SHA256 {
				t.Errorf("back to %d: got %s, %v", step.to, asJSON(set), err)
			}
		}
		if b := f.complete("team", two); b.Moved {
			t.Error("the list that was rolled back to counts as another list")
		}
		decode[api.Problem](t, f.do("POST", "/v1/sets/team/rollback?revision=9", ""), http.StatusNotFound)
		decode[api.Problem](t, f.do("POST", "/v1/sets/none/rollback", ""), http.StatusNotFound)
		confined := bearer(f.token(api.TokenRequest{Name: "other", Role: api.RoleWrite, Prefix: "other/"}))
		decode[api.Problem](t, f.do("POST", "/v1/sets/team/rollback", "", confined...), http.StatusForbidden)
		decode[api.Problem](t, f.do("POST", "/v1/import", string(f.do("GET", "/v1/sets/team/export", "").body), confined...), http.StatusForbidden)
	})
}

func TestExportCarriesASetToAnotherService(t *testing.T) {
	from, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, body := publish(origin, "/a.pkg", 1, 70_000)
	twin := api.Artifact{Name: "twin", URL: a.URL + "?token=SECRET", SHA256: a.SHA256}
	upload, _ := from.upload(2, 0)
	from.complete("prod/💻", a, twin, api.Artifact{Name: "empty", SHA256: digest.Of(upload)})
	want, err := from.Set(t.Context(), "prod/💻", 0)
	if err != nil {
		t.Fatal(err)
	}
	want.Artifacts[2].URL = ""
	var tar, again, zipped bytes.Buffer
	for _, w := range []*bytes.Buffer{&tar, &again} {
		if _, err := from.Export(t.Context(), "prod/💻", 0, w); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(tar.Bytes(), again.Bytes()) || tar.Len() > 80_000 || strings.Contains(tar.String(), "SECRET") {
		t.Errorf("the export of %d bytes is not repeatable, has a blob twice, or has a secret", tar.Len())
	}
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write(tar.Bytes()); err != nil || w.Close() != nil {
		t.Fatal(err)
	}

	manifestAlone, _, _ := strings.Cut(tar.String(), "blobs/sha256/")

	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		to := start(t, b)
		for cause, spoiled := range map[string]string{
			"hash to":        string(flipped(tar.Bytes())),
			"not all arrive": tar.String()[:40_000],
			"lacks the blob": manifestAlone,
			"format version": strings.Replace(tar.String(), `"formatVersion": 1`, `"formatVersion": 2`, 1),
			"plain file":     strings.Replace(tar.String(), `"filename": "a.pkg"`, `"filename": "../ab"`, 1),
			"not a tar":      "set: production\n",
		} {
			if r := to.do("POST", "/v1/import", spoiled); r.status/100 != 4 || !strings.Contains(string(r.body), cause) {
				t.Errorf("want %q, got %d %s", cause, r.status, r.body)
			}
		}
		if s, err := to.Status(t.Context()); err != nil || s.Sets != 0 || s.Blobs != 0 {
			t.Errorf("a spoiled export left %s, %v", asJSON(s), err)
		}

		for _, export := range [][]byte{tar.Bytes(), zipped.Bytes()} {
			got, err := to.Import(t.Context(), "", bytes.NewReader(export), -1)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(api.Entry{}, "DownloadURL")); diff != "" || err != nil {
				t.Errorf("%v\n%s", err, diff)
			}
		}
		to.wantBlob(body)
		if b, err := to.service.catalog.Blob(t.Context(), digest.Of(upload)); err != nil || !b.Uploaded {
			t.Errorf("the upload came as %v, %v", b, err)
		}
	})
}
