package server

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

var keep = flag.String("keep", "", "write what this version stores to testdata/stored/`NAME`")

// storedFacts is what a version said of the data that it left. Every later one must say the same.
type storedFacts struct {
	Token   string
	Sets    []*api.Set
	Source  *api.Source
	Upload  digest.Digest
	BatchID string
	Repo    *api.Repo
	Blobs   int64
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestKeepStoredData makes the fixtures of a release: go test ./server -run TestKeepStoredData -keep v1
func TestKeepStoredData(t *testing.T) {
	root := t.TempDir() // Without -keep, this shows that the fixtures can still be made, and opened.
	if *keep != "" {
		root = filepath.Join("testdata", "stored", *keep)
	}
	t.Run("sqlite", func(t *testing.T) {
		keepStored(t, filepath.Join(root, "sqlite"), "")
		openStored(t, filepath.Join(root, "sqlite"), "")
	})
	t.Run("postgres", func(t *testing.T) {
		dir, database := filepath.Join(root, "postgres"), testenv.Postgres(t)
		keepStored(t, dir, database)
		dump, err := exec.CommandContext(t.Context(), testenv.Program(t, "pg_dump"), "--inserts", "--no-owner", database).Output()
		noError(t, err)
		dump = regexp.MustCompile(`(?m)^(\\|SET transaction_timeout).*\n`).ReplaceAll(dump, nil) // for psql, or for the newest servers only
		noError(t, os.WriteFile(filepath.Join(dir, "dump.sql"), dump, 0o644))
		openStored(t, dir, testenv.Postgres(t))
	})
}

func keepStored(t *testing.T, dir, database string) {
	f, origin := start(t, testenv.Backend{Database: database}, withAdminToken, func(c *Config) { c.PublicURL = publicURL }), testenv.NewOrigin(t)
	editor, _ := publish(origin, "/editor-4.2.pkg", 1, 200)
	agent, _ := publish(origin, "/agent.msi", 2, 200)
	agent.SHA256 = digest.Digest{}
	upload, _ := f.upload(3, 200)
	facts := storedFacts{Token: f.token(api.TokenRequest{Name: "reader", Role: api.RoleRead}), Upload: digest.Of(upload)}
	for _, set := range []string{"prod/💻 Workstations", "prod/💻 Workstations", "servers"} {
		b := f.complete(set, editor, agent)
		stored, err := f.Set(t.Context(), set, b.Revision)
		noError(t, err)
		facts.Sets, facts.BatchID = append(facts.Sets, stored), b.ID
		publish(origin, "/agent.msi", 4, 200)
	}
	chart := testenv.Chart(t, "web", "1.0.0")
	origin.Serve("/charts/web-1.0.0.tgz", chart)
	origin.Serve("/charts/index.yaml", fmt.Appendf(nil,
		"{apiVersion: v1, entries: {web: [{apiVersion: v2, name: web, version: 1.0.0, urls: [web-1.0.0.tgz], digest: %q}]}}", digest.Of(chart)))
	f.complete("charts", api.Artifact{Repo: origin.URL + "/charts", Chart: "web", Version: "1.0.0"},
		api.Artifact{Name: "rendering", SHA256: facts.Upload, Version: "1.0.0", Inputs: []api.Input{{Name: "chart", SHA256: digest.Of(chart)}}})
	charts, err := f.Set(t.Context(), "charts", 1)
	noError(t, err)
	facts.Sets, facts.Blobs = append(facts.Sets, charts), f.status().Blobs
	facts.Repo, err = f.AddRepo(t.Context(), "stable", origin.URL+"/charts")
	noError(t, err)
	facts.Source, err = f.Source(t.Context(), agent.URL)
	noError(t, err)
	export := f.do("GET", "/v1/sets/servers/export", "").body
	f.stop()

	noError(t, os.RemoveAll(filepath.Join(f.config.DataDir, "tmp")))
	noError(t, os.RemoveAll(filepath.Join(f.config.DataDir, "catalog.db.lock")))
	noError(t, os.CopyFS(filepath.Join(dir, "data"), os.DirFS(f.config.DataDir)))
	noError(t, os.WriteFile(filepath.Join(dir, "facts.json"), []byte(asJSON(facts)+"\n"), 0o644))
	noError(t, os.WriteFile(filepath.Join(dir, "export.tar"), export, 0o644))
}

func TestWhatEveryVersionStoredOpensWhole(t *testing.T) {
	versions, _ := filepath.Glob("testdata/stored/*")
	if len(versions) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, dir := range versions {
		t.Run(filepath.Base(dir)+"-sqlite", func(t *testing.T) { openStored(t, filepath.Join(dir, "sqlite"), "") })
		t.Run(filepath.Base(dir)+"-postgres", func(t *testing.T) { openStored(t, filepath.Join(dir, "postgres"), testenv.Postgres(t)) })
	}
}

func openStored(t *testing.T, dir, database string) {
	ctx := t.Context()
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		noError(t, err)
		return data
	}
	var facts storedFacts
	noError(t, json.Unmarshal(read("facts.json"), &facts))
	if database != "" {
		conn, err := pgx.Connect(ctx, database)
		noError(t, err)
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, string(read("dump.sql")))
		noError(t, err)
	}
	config := Config{DataDir: t.TempDir(), Database: database, PublicURL: publicURL}
	noError(t, os.CopyFS(config.DataDir, os.DirFS(filepath.Join(dir, "data"))))

	// The batch is read before any background work can expire it.
	service, err := Open(ctx, config)
	noError(t, err)
	if b, err := service.Client().Batch(ctx, facts.BatchID); err != nil || b.Status != api.BatchCompleted || len(b.Artifacts) != 2 {
		t.Errorf("the batch is %s, %v", asJSON(b), err)
	}
	noError(t, service.Close())

	f := open(t, config)
	reader, admin := f.as(facts.Token), f.service.Client()
	for _, want := range facts.Sets {
		got, err := reader.Set(ctx, want.Name, want.Revision)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
		for _, e := range want.Artifacts {
			if r := f.follow(e.DownloadURL); r.status != http.StatusOK || digest.Of(r.body) != e.SHA256 {
				t.Errorf("the link of %s gave %d", e.Name, r.status)
			}
		}
	}
	source, err := reader.Source(ctx, facts.Source.URL)
	if diff := cmp.Diff(facts.Source, source); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	var index strings.Builder
	if _, err := reader.Mirror(ctx, facts.Repo.Aliases[0], "index.yaml", &index); err != nil || !strings.Contains(index.String(), "web-1.0.0.tgz") {
		t.Errorf("the mirror gave %s, %v", &index, err)
	}
	_, err = reader.Download(ctx, facts.Upload, new(bytes.Buffer))
	noError(t, err)
	if report, err := admin.Check(ctx, api.CheckRequest{}, nil); err != nil || report.Blobs != facts.Blobs || len(report.Findings) > 0 || report.Unknown > 0 {
		t.Errorf("the check gave %s, %v", asJSON(report), err)
	}
	// The same list makes no new revision, so lists are still compared as they were.
	if set, err := admin.Import(ctx, "", bytes.NewReader(read("export.tar")), -1); err != nil || set.Revision != 1 {
		t.Errorf("the import gave %s, %v", asJSON(set), err)
	}
}
