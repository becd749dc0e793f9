//go:build linux

package deploy

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

// block returns the first code block of a language in a section of docs/operating.md.
func block(t *testing.T, heading, language string) string {
	t.Helper()
	_, section, _ := strings.Cut(read(t, "../docs/operating.md"), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	match := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(section)
	if match == nil {
		t.Fatalf("docs/operating.md has no %s block under %q", language, heading)
	}
	return match[1]
}

func TestBackupOfSQLiteAndAFolderRestoresEverySet(t *testing.T) {
	t.Parallel()
	backUpAndRestore(t, "SQLite and a folder", "sqlite3", place(t, testenv.Backend{}), place(t, testenv.Backend{}))
}

func TestBackupOfPostgresAndABucketRestoresEverySet(t *testing.T) {
	t.Parallel()
	remote := func() shell {
		bucket := testenv.MinIO(t)
		return place(t, testenv.Backend{Database: testenv.Postgres(t), Storage: bucket.S3URL()}).with(
			"BUCKET=s3:"+bucket.Name, "RCLONE_CONFIG_S3_TYPE=s3", "RCLONE_CONFIG_S3_PROVIDER=Minio",
			"RCLONE_CONFIG_S3_ENV_AUTH=true", "RCLONE_CONFIG_S3_ENDPOINT=http://"+bucket.Endpoint)
	}
	backUpAndRestore(t, "Postgres and a bucket", "pg_dump", remote(), remote())
}

// busySnapshot stands in for the program that takes the snapshot. A set arrives just before it, and another is deleted and
// its blob removed just after, so that a backup without either of its two copies lacks a blob.
const busySnapshot = `%s() {
	larder ensure "$ARRIVING"
	%q "$@"
	larder sets delete leaving
	until why=$(larder rm "$LEAVING" 2>&1); do [[ $why == *promised* ]] || { echo "$why" >&2; exit 1; }; sleep 0.1; done
}
`

func backUpAndRestore(t *testing.T, kind, snapshot string, from, to shell) {
	testenv.Program(t, "rclone")
	busy := fmt.Sprintf(busySnapshot, snapshot, testenv.Program(t, snapshot))
	backup := []string{"BACKUP=" + t.TempDir() + "/backup", "RCLONE_CONFIG=" + write(t, "")}

	origin, old := testenv.NewOrigin(t), serve(t, from, "larder", "--grace=1s")
	old.run(t, "larder", "ensure", manifest(t, origin, "leaving", "leaving"))
	old.run(t, "larder", "ensure", manifest(t, origin, "steady", "first"))
	old.run(t, "larder", "ensure", manifest(t, origin, "steady", "second"))
	token := strings.TrimSpace(old.run(t, "larder", "token", "create", "deploy", "--role=write"))

	old.with(backup...).with("ARRIVING="+manifest(t, origin, "arriving", "arriving"), "LEAVING="+hash("leaving")).
		run(t, "bash", "-c", busy+block(t, "Back up "+kind, "sh"))
	old.refuse(t, "leaving", "larder", "sets", "show", "leaving")
	origin.Stop() // A repair would hide a gap in the backup.
	to.with(backup...).run(t, "bash", "-c", block(t, "Restore "+kind, "sh"))

	restored := serve(t, to, "larder").with("LARDER_TOKEN=" + token)
	for set, content := range map[string]string{"leaving": "leaving", "steady": "second", "arriving": "arriving"} {
		expectSet(t, restored, "larder", set, content)
	}
	restored.run(t, "larder", "sets", "rollback", "steady")
	expectSet(t, restored, "larder", "steady", "first")
}

func TestMoveToPostgresKeepsEverySet(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "jq")
	to := serve(t, place(t, testenv.Backend{Database: testenv.Postgres(t), Storage: testenv.MinIO(t).S3URL()}), "larder")
	origin, from := testenv.NewOrigin(t), serve(t, place(t, testenv.Backend{}), "larder")
	sets := []string{"plain", "prod/💻 Work stations", `--it's "odd" \ $HOME *`}
	for _, set := range sets {
		from.run(t, "larder", "ensure", manifest(t, origin, set, "for "+set))
	}
	origin.Stop()

	shell{t.TempDir(), []string{"OLD=" + from.url, "OLD_TOKEN=" + adminToken, "NEW=" + to.url, "NEW_TOKEN=" + adminToken}}.
		run(t, "bash", "-c", block(t, "Moving to Postgres and a bucket", "sh"))
	for _, set := range sets {
		expectSet(t, to.shell, "larder", set, "for "+set)
	}
}
