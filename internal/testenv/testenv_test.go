package testenv

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestEachDatabaseIsFresh(t *testing.T) {
	EachBackend(t, func(t *testing.T, b Backend) {
		if b.Database == "" {
			return
		}
		conn, err := pgx.Connect(t.Context(), b.Database)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		// In a shared database, the second of these would fail.
		if _, err := conn.Exec(t.Context(), "CREATE TABLE once ()"); err != nil {
			t.Error(err)
		}
	})
}

// verdict records how a test would have ended.
type verdict struct {
	testing.TB
	text string
}

func (v *verdict) Skip(args ...any)  { v.text += "skip: " + fmt.Sprint(args...) }
func (v *verdict) Fatal(args ...any) { v.text += "fail: " + fmt.Sprint(args...) }

func TestMissingProgramSkipsUnlessRequired(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for require, want := range map[string]string{"": "skip: ", "1": "fail: "} {
		t.Setenv("LARDER_TEST_REQUIRE", require)
		v := &verdict{TB: t}
		Program(v, "minio")
		if !strings.HasPrefix(v.text, want) || !strings.Contains(v.text, "minio-server") {
			t.Errorf("LARDER_TEST_REQUIRE=%q: got %q, want %q and how to get it", require, v.text, want)
		}
	}
}
