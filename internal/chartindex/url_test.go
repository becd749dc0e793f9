package chartindex

import (
	"strings"
	"testing"
)

func TestRepositoryHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		" HTTPS://me:pw@Charts.Example:443/A//#x ": "https://charts.example/A",
		"http://h:80/a/index.yaml?k=V":             "http://h/a?k=V",
		"http://[::1]:8080/a b/c%2Fd/":             "http://[::1]:8080/a%20b/c%2Fd",
		"http://h:443":                             "http://h:443",
		"oci://Registry.example/charts/":           "oci://registry.example/charts",
		"git+https://h/repo@path?ref=x":            "git+https://h/repo@path?ref=x",
		"file:///charts":                           "file:///charts",
	} {
		for _, text := range []string{text, want} {
			if got, err := RepoURL(text); got != want {
				t.Errorf("%q: got %q, %v, want %q", text, got, err, want)
			}
		}
	}
	for _, text := range []string{"", "h/secret", "me:secret@h", "https://me:secret/x@h", "https:///secret"} {
		if _, err := RepoURL(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestChartURLResolvesAsHelmDoes(t *testing.T) {
	for entry, want := range map[string]string{
		"sub/a b+1.tgz?own=1": "https://h/x%2Fy/sub/a%20b+1.tgz?k=v",
		"../a.tgz":            "https://h/a.tgz?k=v",
		"/a.tgz":              "https://h/a.tgz?k=v",
		"http://o/a.tgz?s=1":  "http://o/a.tgz?s=1",
		"oci://o/a:1.0.0":     "oci://o/a:1.0.0",
		"":                    "",
	} {
		if got, err := ChartURL("https://h/x%2Fy?k=v", entry); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v, want %q", entry, got, err, want)
		}
	}
}
