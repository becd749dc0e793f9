package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

func TestLayoutNeverGivesTwoThingsOneName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	filenames := []string{"a", "A", "a.", "\u00e9", "e\u0301", "n0", "N1", "n2", "n3", recordName}
	for range 2000 {
		entries := make([]api.Entry, 1+random.IntN(5))
		for i := range entries {
			entries[i] = api.Entry{Name: fmt.Sprint("n", i), Filename: filenames[random.IntN(len(filenames))]}
		}
		paths, err := layOut(entries)
		if err != nil {
			t.Fatal(err)
		}
		tops := map[string]bool{recordName: true}
		for i, p := range paths {
			top, _, _ := strings.Cut(p, "/")
			if tops[fold(top)] || path.Base(p) != entries[i].Filename {
				t.Fatalf("%v are laid out as %q", entries, paths)
			}
			tops[fold(top)] = true
		}
	}
}

func TestPullTrustsNeitherNamesNorBytes(t *testing.T) {
	for _, tc := range []struct {
		name, filename, body string
		exit                 int
	}{
		{"a", "../escaped", "right", exitCannotRun},
		{"..", "escaped", "right", exitCannotRun},
		{"a", `..\escaped`, "right", exitCannotRun},
		{"a", "\x1b[2J", "right", exitCannotRun},
		{"a", "file", "wrong", exitFailed},
	} {
		liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/v1/blobs/") {
				_, _ = io.WriteString(w, tc.body)
				return
			}
			entry := api.Entry{Name: tc.name, Filename: tc.filename, SHA256: digest.Of([]byte("right")), Size: 5}
			_ = json.NewEncoder(w).Encode(api.Set{Name: "s\x1b[2J", Artifacts: []api.Entry{entry}})
		}))
		t.Cleanup(liar.Close)
		dir := t.TempDir()
		var out strings.Builder
		exit := Run(t.Context(), []string{"pull", "s", filepath.Join(dir, "out"), "--server", liar.URL}, &out, &out)
		if exit != tc.exit || strings.Contains(out.String(), "\x1b") {
			t.Errorf("%+v: exit %d, output %q", tc, exit, &out)
		}
		_ = os.Remove(filepath.Join(dir, "out")) // Only if it is empty.
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%+v: wrote in %v", tc, left)
		}
	}
}
