package pypi

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

const (
	pageAddress = "https://index.example/simple/a-b/"
	htmlPage    = "\ufeff" + `<base href="/f/">
<a href="A.B-1.9.zip">x</a><a href="a-b-1.9.tar.gz">x</a>
<a href="a_b-1.10-9-py3-none-any.whl">x</a><a href="a-b-1.10.tar.gz">x</a>
<A HREF="a_b-1.10.0-10-py2.py3-none-any.whl?x=1&amp;y=2#md5=0" data-dist-info-metadata=true>x</A>
<a href="a_b-2-py3-none-any.whl" data-yanked>x</a><a href="a_b-2.tar.gz">x</a>
<a href="a_b-3%2Bx.tar.gz" data-yanked="a &lt; b">x</a>
<a href="a_b-4-cp313-cp313-win32.whl">x</a><a href="a_b-5-py2-none-any.whl">x</a>
<a href="a_b_c-6.tar.gz">x</a><a href="a-b-c-7.tar.gz">x</a><a href="a_b-latest.tar.gz">x</a>`
	jsonPage = `{"files":[{"filename":"a_b-1.tar.gz","url":"x","yanked":"bad","dist-info-metadata":true}]}`
)

func TestEachVersionGetsItsBestFile(t *testing.T) {
	const dir, wheel = "https://index.example/f/", "a_b-1.10.0-10-py2.py3-none-any.whl"
	for page, want := range map[string][]Release{
		htmlPage: {
			{Version: "3+x", Filename: "a_b-3+x.tar.gz", URL: dir + "a_b-3%2Bx.tar.gz", Yanked: true, YankReason: "a < b"},
			{Version: "2", Filename: "a_b-2.tar.gz", URL: dir + "a_b-2.tar.gz"},
			{Version: "1.10.0", Filename: wheel, URL: dir + wheel + "?x=1&y=2", MetadataURL: dir + wheel + ".metadata?x=1&y=2"},
			{Version: "1.9", Filename: "a-b-1.9.tar.gz", URL: dir + "a-b-1.9.tar.gz"},
		},
		`<meta name="pypi:repository-version" content="1.4">`: {},
		`<a href="a_b-1-py38-none-any.whl"><a href="a_b-2-py314-none-any.whl">`: {
			{Version: "1", Filename: "a_b-1-py38-none-any.whl", URL: pageAddress + "a_b-1-py38-none-any.whl"},
		},
		`{"files":[{"filename":"a_b-1.zip","url":"x","core-metadata":false,"dist-info-metadata":true}]}`: {
			{Version: "1", Filename: "a_b-1.zip", URL: pageAddress + "x"},
		},
		jsonPage: {{Version: "1", Filename: "a_b-1.tar.gz", URL: pageAddress + "x", Yanked: true, YankReason: "bad", MetadataURL: pageAddress + "x.metadata"}},
	} {
		got, err := ReadPage(strings.NewReader(page), pageAddress, "A_B")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v, -want +got:\n%s", err, diff)
		}
	}
}

func TestBadPageNamesItsCause(t *testing.T) {
	for page, want := range map[string]string{
		"":                               "empty",
		"Forbidden":                      "neither JSON nor HTML",
		`<a href="/login">Sign in</a>`:   "login page",
		`{"error":"denied"}`:             `no "files"`,
		`{"files":[`:                     "JSON",
		`{"meta":{"api-version":"2.0"}}`: "API version",
		`<meta name="pypi:repository-version" content="2.0"><a href="a_b-1.zip">`: "API version",
		`<a href="ftp://h/a_b-1.zip">`:                                            "not an http",
		`<a href="a_b-1.zip#sha256=0">`:                                           "a_b-1.zip",
	} {
		if _, err := ReadPage(strings.NewReader(page), pageAddress, "a-b"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", page, err, want)
		}
	}
}

func TestPageURLKeepsCredentialsAndRefusesPaths(t *testing.T) {
	const want = "https://u:p@index.example/a%2Fb/a-b/?k=v"
	if got, err := PageURL("https://u:p@index.example/a%2Fb/?k=v", "A._B"); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if got, err := PageURL("https://index.example", "../a"); err == nil {
		t.Errorf("got %q for a path", got)
	}
}

func TestServedIndexIsReadInBothForms(t *testing.T) {
	for _, htmlOnly := range []bool{false, true} {
		index := testenv.NewPythonIndex(t, testenv.NewOrigin(t))
		index.HTMLOnly = htmlOnly
		wheel := index.Add("A.B", "1.0", "core>=3")
		index.Add("a-b", "2.0")
		index.Remove("a-b", "2.0")
		index.Yank("a-b", "1.0")
		address := index.URL + "/a-b/"
		page := get(t, address)
		got, err := ReadPage(bytes.NewReader(page), address, "a-b")
		if err != nil || len(got) != 1 || (page[0] == '<') != htmlOnly {
			t.Fatalf("got %v, %v from %s", got, err, page)
		}
		r := got[0]
		if !r.Yanked || r.SHA256 != digest.Of(wheel) || !bytes.Equal(get(t, r.URL), wheel) || r.MetadataSHA256 != digest.Of(get(t, r.MetadataURL)) {
			t.Errorf("%+v does not describe what is served", r)
		}
	}
}

func TestPipInstallsFromTheServedIndex(t *testing.T) {
	python := testenv.Program(t, "python3")
	if exec.CommandContext(t.Context(), python, "-c", "import pip").Run() != nil {
		testenv.Skip(t, "python3 has no pip")
	}
	index := testenv.NewPythonIndex(t, testenv.NewOrigin(t))
	index.Add("core", "3.0")
	index.Add("a-b", "1.0", "core (>=3)")
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), python, "-m", "pip", "--isolated", "install", "--no-cache-dir",
		"--disable-pip-version-check", "--index-url", index.URL, "--target", dir, "a-b")
	cmd.Env = append(os.Environ(), "PIP_CONFIG_FILE="+os.DevNull)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if _, err := os.Stat(filepath.Join(dir, "core", "__init__.py")); err != nil {
		t.Error(err)
	}
}

func get(t *testing.T, url string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Accept", Accept)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func FuzzReadPage(f *testing.F) {
	f.Add(htmlPage)
	f.Add(jsonPage)
	f.Fuzz(func(t *testing.T, page string) {
		all, _ := ReadPage(strings.NewReader(page), pageAddress, "a-b")
		for i, r := range all {
			if strings.ContainsAny(r.Filename, `/\`) || !strings.HasPrefix(r.URL, "http") || i > 0 && Compare(all[i-1].Version, r.Version) <= 0 {
				t.Errorf("release %d of %+v is malformed or out of order", i, all)
			}
		}
	})
}
