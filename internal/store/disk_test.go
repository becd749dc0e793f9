package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/larder-cache/larder/api/digest"
)

func TestDiskLinksInsteadOfCopying(t *testing.T) {
	s := mustOpen(t, fileURL(filepath.Join(t.TempDir(), "new folder")))
	key, src := NewKey(digest.Of([]byte("x"))), tempFile(t, []byte("x"))
	must(t, s.Put(t.Context(), key, src, 1))
	body, err := s.Open(t.Context(), key, 0)
	must(t, err)
	defer body.Close()
	stored, err := body.(*os.File).Stat()
	must(t, err)
	original, err := src.Stat()
	must(t, err)
	if !IsLocal(s) || !os.SameFile(stored, original) {
		t.Error("the object is not a local link to its source")
	}
}

func TestDiskStoresTheOpenFileWhateverItsNameNowHolds(t *testing.T) {
	s := mustOpen(t, fileURL(t.TempDir()))
	key, src := NewKey(digest.Of([]byte("right"))), tempFile(t, []byte("right"))
	if err := os.Remove(src.Name()); err != nil {
		t.Skipf("an open file cannot be removed here: %v", err)
	}
	must(t, os.WriteFile(src.Name(), []byte("wrong"), 0o600))
	must(t, s.Put(t.Context(), key, src, 5))
	if got := read(t, s, key, 0); string(got) != "right" {
		t.Errorf("read %q, want right", got)
	}
}

func TestDiskDeleteClearsAKilledCopy(t *testing.T) {
	root := t.TempDir()
	s, key := mustOpen(t, fileURL(root)), NewKey(digest.Of(nil))
	partial := filepath.Join(root, string(key)) + partialSuffix
	must(t, os.MkdirAll(filepath.Dir(partial), 0o750))
	must(t, os.WriteFile(partial, []byte("half"), 0o600))
	wantAbsent(t, s, key)
	wantObjects(t, s, map[Key]int64{})

	must(t, s.Delete(t.Context(), key))
	if _, err := os.Stat(partial); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the partial copy is still there: %v", err)
	}
}

func TestMissingRootIsAnOutage(t *testing.T) {
	root := t.TempDir()
	s := mustOpen(t, fileURL(root))
	must(t, os.Remove(root))
	wantOutage(t.Context(), t, s)
}
