package yamlfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func readAllOf(t *testing.T, text string) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadAll(path)
}

func TestDocumentsKeepTheirLinesAndSkipEmptyOnes(t *testing.T) {
	f, err := readAllOf(t, "---\na: 1\n---\n# nothing\n---\nb: 2\n---\nc: 3\n")
	if err != nil {
		t.Fatal(err)
	}
	var lines []int
	for _, doc := range f.Documents() {
		lines = append(lines, doc.Position().Line)
	}
	if want := []int{2, 6, 8}; !slices.Equal(lines, want) {
		t.Errorf("documents on lines %v, want %v", lines, want)
	}
}

func TestLaterDocumentsAreCheckedLikeTheFirst(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n---\nb: 1\n---\nc:\n\td: 1\n":          ":6: this line is indented with a tab",
		"a: 1\n---\nb: &x [*x]\n":                     ":3: alias",
		strings.Repeat("---\na: 1\n", maxDocuments+1): "more than the limit",
	} {
		if _, err := readAllOf(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
