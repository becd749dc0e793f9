package pypi

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	header   = "Metadata-Version: 2.1\n"
	metadata = header + `Requires-Dist: Pulp_Core>=3.0,<3.1
requires-dist: b[x,y] (>=1,
 <2) ; os.name == 'posix' and (python_version >= "3.9" or extra == "x")
Requires-Dist: c; extra == "test"
Requires-Dist: d<1; python_version < "3.9"
Requires-Dist: d>=1; "win" not in sys_platform
Requires-Dist: e @ https://e.example/a;b.zip ; python_version == "3.*"

Requires-Dist: prose
`
)

func texts(all []Requirement) string {
	var list []string
	for _, r := range all {
		list = append(list, r.Text)
	}
	return strings.Join(list, "|")
}

func TestRequirementsAreReadInEveryForm(t *testing.T) {
	const want = "Pulp_Core>=3.0,<3.1|b[x,y] (>=1, <2)|d>=1|e @ https://e.example/a;b.zip"
	for _, text := range []string{metadata, "\ufeff" + strings.ReplaceAll(metadata, "\n", "\r\n")} {
		got, err := ReadMetadata(strings.NewReader(text))
		if err != nil || texts(got) != want {
			t.Fatalf("got %q, %v; want %q", texts(got), err, want)
		}
		if core := got[0]; core.Name != "pulp-core" || !core.Allows("3.0.1rc1") || core.Allows("3.1rc1") || got[1].Allows("2") {
			t.Errorf("wrong name or range in %+v", got)
		}
	}
}

func TestBadRequirementIsNamed(t *testing.T) {
	for _, line := range []string{"a 1.0", "a (>=1", ">=1", "a>=x", "a; colour == 'red'", "a; (extra == ''", "a; extra", "a; extra == '' b"} {
		if _, err := ReadMetadata(strings.NewReader(header + "Requires-Dist: " + line)); err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%q: error %v, want one that names it", line, err)
		}
	}
}

func TestArchiveGivesItsOwnRequirements(t *testing.T) {
	const needs = header + "Requires-Dist: "
	for _, tt := range []struct {
		filename string
		files    map[string]string
		want     string
	}{
		{"p_q-1-py3-none-any.whl", map[string]string{"p-1.dist-info/METADATA": needs + "x", "a/p_q-1.dist-info/METADATA": needs + "y", "p_q-1.dist-info/METADATA": needs + "a"}, "a <nil>"},
		{"p-1.tar.gz", map[string]string{"p-1/A/PKG-INFO": needs + "x", "p-1/PKG-INFO": needs + "a"}, "a <nil>"},
		{"p-1.tar.gz", map[string]string{"p-1/PKG-INFO": header, "p-1/src/p.egg-info/requires.txt": "a\n[x]\nb\n[:os_name=='nt']\nc\n[:os_name!='nt']\nd\n"}, "a|d <nil>"},
		{"p-1.zip", map[string]string{"p-1/PKG-INFO": needs + "a"}, "a <nil>"},
		{"p-1.zip", map[string]string{"p-1/setup.py": ""}, "neither PKG-INFO"},
		{"p-1.zip", map[string]string{"p-1/PKG-INFO": "<html>"}, "not package metadata"},
		{"p-1.zip", map[string]string{"p-1/PKG-INFO": strings.Repeat("x", maxMetadataMiB<<20+1)}, "limit of 16 MiB"},
	} {
		archive := pack(t, tt.filename, tt.files)
		all, err := ReadArchive(tt.filename, archive, archive.Size())
		if got := fmt.Sprintf("%s %v", texts(all), err); got != tt.want && (err == nil || !strings.Contains(got, tt.want)) {
			t.Errorf("%s: got %q, want %q", tt.filename, got, tt.want)
		}
	}
}

func pack(t *testing.T, filename string, files map[string]string) *bytes.Reader {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var packed bytes.Buffer
	var err error
	if strings.HasSuffix(filename, ".tar.gz") {
		compressed := gzip.NewWriter(&packed)
		w := tar.NewWriter(compressed)
		err = errors.Join(w.AddFS(tree), w.Close(), compressed.Close())
	} else {
		w := zip.NewWriter(&packed)
		err = errors.Join(w.AddFS(tree), w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(packed.Bytes())
}

func FuzzReadMetadata(f *testing.F) {
	f.Add(metadata)
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := ReadMetadata(strings.NewReader(text))
		for _, r := range all {
			again, _, err := parseRequirement(r.Text)
			if err != nil || again.Name != r.Name || again.Allows("3.0") != r.Allows("3.0") {
				t.Errorf("%q does not read back the same: %v", r.Text, err)
			}
		}
	})
}
