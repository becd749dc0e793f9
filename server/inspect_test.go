package server

import (
	"database/sql"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func (f *fixture) status() *api.Status {
	f.t.Helper()
	s, err := f.Status(f.t.Context())
	noError(f.t, err)
	return s
}

func TestUsageAddsUpAcrossReplicasAndRestarts(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		other := open(t, f.config)
		a, body := publish(origin, "/a", 1, 1000)
		f.result(a, api.ResultFetched)
		f.result(a, api.ResultHit)
		other.result(a, api.ResultHit)
		other.result(api.Artifact{SHA256: digest.Of(nil)}, api.ResultFailed)
		other.wantBlob(body)
		other.stop()

		s := f.restart().status()
		for _, got := range []api.Usage{s.LastDay, s.LastMonth} {
			want := api.Usage{Since: got.Since, Hits: 2, Fetches: 1, Failures: 1, FetchedBytes: 1000, SavedBytes: 2000, ServedBytes: 1000}
			if got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		if days := s.LastDay.Since.Sub(s.LastMonth.Since).Hours() / 24; days != 29 {
			t.Errorf("the month begins %v days before the day", days)
		}
	})
}

func TestEveryReplicaSeesADownloadUnderWay(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		other := open(t, f.config)
		a, _ := publish(origin, "/a", 1, 1000)
		a.URL += "?token=hush"
		_, release := origin.Gate("/a")
		f.do("POST", "/v1/ensure?wait=0s", asJSON(api.EnsureRequest{Artifacts: []api.Artifact{a}}))
		for _, replica := range []*fixture{f, other} {
			eventually(t, "half of it shows", func() bool {
				d := replica.status().Downloads
				return len(d) == 1 && d[0].BytesDone == 500 && d[0].Size == 1000 && d[0].URL == origin.URL+"/a?token=***"
			})
		}
		release()
		eventually(t, "it no longer shows", func() bool { return len(other.status().Downloads) == 0 })
	})
}

func TestWhyNamesUsersAndSources(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		old, _ := publish(origin, "/a", 1, 100)
		f.complete("one", old)
		f.complete("two", old)
		newer, _ := publish(origin, "/a", 2, 100)
		f.complete("one", newer)
		forgotten := api.Artifact{URL: origin.URL + "/b", SHA256: old.SHA256}
		f.complete("three", forgotten)
		loose, _ := publish(origin, "/c", 3, 100)
		f.complete("", loose)

		for subject, want := range map[string]string{
			old.SHA256.String(): "set; three@1 true, two@1 true, one@1 false, 1 seen",
			old.URL:             "set; one@2 true, two@1 true, one@1 false, 2 seen",
			forgotten.URL:       "; three@1 true, 0 seen",
			loose.URL:           "use; 1 seen",
		} {
			why, err := f.Why(t.Context(), subject)
			noError(t, err)
			var got strings.Builder
			if why.Blob != nil {
				got.WriteString(string(why.Blob.KeptBy))
			}
			got.WriteString("; ")
			for _, u := range why.Uses {
				fmt.Fprintf(&got, "%s@%d %t, ", u.Set, u.Revision, u.Current)
			}
			if fmt.Fprintf(&got, "%d seen", len(why.History)); got.String() != want {
				t.Errorf("why %s is %q, want %q", subject, &got, want)
			}
		}
		if why := decode[api.Why](t, f.do("GET", "/v1/why?limit=2&sha256="+old.SHA256.String(), ""), http.StatusOK); len(why.Uses) != 2 || why.Next == "" {
			t.Errorf("the first page is %s", asJSON(why))
		}
		decode[api.Problem](t, f.do("GET", "/v1/why?sha256="+digest.Of(nil).String(), ""), http.StatusNotFound)
		decode[api.Problem](t, f.do("GET", "/v1/why", ""), http.StatusBadRequest)
	})
}

func TestListsArePagedInOrder(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		for i, size := range []int{30, 10, 20, 20, 0} {
			a, _ := publish(origin, fmt.Sprint("/", i), uint64(i), size)
			f.complete("", a)
		}
		failed := f.ensure(api.EnsureRequest{Set: "team", Artifacts: []api.Artifact{{URL: origin.URL + "/gone.pkg"}}})
		f.complete("")

		var sizes []int64
		for page := (api.BlobPage{}); len(sizes) == 0 || page.Next != ""; {
			page = decode[api.BlobPage](t, f.do("GET", "/v1/blobs?order=largest&limit=1&cursor="+page.Next, ""), http.StatusOK)
			sizes = append(sizes, page.Blobs[0].Size)
		}
		if !slices.Equal(sizes, []int64{30, 20, 20, 10, 0}) {
			t.Errorf("the sizes are %v", sizes)
		}
		first := decode[api.BatchPage](t, f.do("GET", "/v1/batches?limit=1", ""), http.StatusOK)
		for _, query := range []string{"failed=true", "limit=1&cursor=" + first.Next} {
			got := decode[api.BatchPage](t, f.do("GET", "/v1/batches?"+query, ""), http.StatusOK).Batches
			if len(got) != 1 || got[0].ID != failed.ID || got[0].FailedCount != 1 || got[0].Cause != "gone.pkg: "+failed.Artifacts[0].Error.Message {
				t.Errorf("%s gave %s", query, asJSON(got))
			}
		}
		for _, target := range []string{"/v1/blobs?order=x", "/v1/blobs?cursor=eA", "/v1/batches?failed=x", "/v1/batches?limit=0"} {
			decode[api.Problem](t, f.do("GET", target, ""), http.StatusBadRequest)
		}
	})
}

func TestSearchFindsEachKindButNoSecret(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		a, _ := publish(origin, "/Vendor/editor.pkg", 1, 100)
		a.Name, a.URL = "Écrire", a.URL+"?token=hushhush"
		batch := f.complete("100% Team", a)
		heading := regexp.MustCompile(`<h2>(\w+)`)
		for text, want := range map[string]string{
			"0% tE": "Sets", "Écr": "Artifacts", "EDITOR": "Blobs Sources", "vendor/": "Sources", a.URL: "Sources", batch.ID: "Batches",
			"sha256:" + strings.ToUpper(a.SHA256.String()[:8]): "Blobs", "hush": "", "_": "", "\x00\xff": "",
		} {
			r := f.do("GET", "/ui/search?q="+url.QueryEscape(text), "")
			var got []string
			for _, m := range heading.FindAllStringSubmatch(string(r.body), -1) {
				got = append(got, m[1])
			}
			if r.status != http.StatusOK || strings.Join(got, " ") != want || strings.Contains(string(r.body), "hushhush") != (text == a.URL) {
				t.Errorf("%q gave %d and %q, want %q", text, r.status, got, want)
			}
		}
	})
}

func TestRequestIDJoinsAnErrorToTheLog(t *testing.T) {
	f := start(t, testenv.Backend{})
	refused := f.do("POST", "/v1/ensure", "{}", requestIDHeader, "two words, and a quote\"")
	id := decode[api.Problem](t, refused, http.StatusBadRequest).RequestID
	if len(id) != 12 || id != refused.header.Get(requestIDHeader) {
		t.Errorf("the id is %q, and the header %q", id, refused.header.Get(requestIDHeader))
	}
	batch := decode[api.Batch](t, f.do("POST", "/v1/ensure", `{"artifacts": []}`, requestIDHeader, "from-a-proxy"), http.StatusOK)
	for _, line := range []string{`status=400 .*request_id=` + id, `batch=` + batch.ID + ` .*request_id=from-a-proxy`} {
		eventually(t, "the log has "+line, func() bool { return regexp.MustCompile(line).MatchString(f.log.String()) })
	}
}

func TestMetricsListenerNeedsNoTokenAndServesNothingElse(t *testing.T) {
	f := start(t, testenv.Backend{}, withAdminToken, func(c *Config) { c.MetricsAddress = "127.0.0.1:0" })
	f.serve()
	var found []string
	eventually(t, "metrics are served", func() bool {
		found = regexp.MustCompile(`url=(\S+)/metrics`).FindStringSubmatch(f.log.String())
		return found != nil
	})
	if r := f.do("GET", found[1]+"/metrics", "", bearer("")...); !strings.Contains(string(r.body), "larder_catalog_up 1\n") {
		t.Errorf("got %d, %s", r.status, r.body)
	}
	if r := f.do("GET", found[1]+"/v1/no-such-route", ""); r.status != http.StatusNotFound || r.header.Get(requestIDHeader) != "" {
		t.Errorf("the service's own routes answered, with %d", r.status)
	}
}

func TestSizeIsCarriedOverIdleHours(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	first, _ := publish(origin, "/a", 1, 1000)
	f.complete("team", first)
	noError(t, f.service.inspect.Meter.Record(t.Context()))
	f.tamper(`UPDATE hours SET began_at = began_at - 3*3600000; UPDATE blobs SET created_at = created_at - 3*3600000`)
	second, _ := publish(origin, "/b", 2, 500)
	f.complete("team", first, second)

	noError(t, f.service.inspect.Meter.Record(t.Context()))
	_, hours, err := f.service.inspect.Overview(t.Context())
	noError(t, err)
	var sizes []int64
	for _, h := range hours {
		sizes = append(sizes, h.Size)
	}
	if sizes = slices.Compact(sizes); !slices.Equal(sizes, []int64{0, 1000, 1500}) {
		t.Errorf("the size went %v", sizes)
	}
}

// tamper runs statements on the SQLite catalog behind the service's back.
func (f *fixture) tamper(statements string) {
	f.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(f.config.DataDir, "catalog.db")+"?_pragma=busy_timeout(30000)")
	noError(f.t, err)
	defer db.Close()
	_, err = db.ExecContext(f.t.Context(), statements)
	noError(f.t, err)
}

func TestStatusAnswersWhileUsageCannotBeRecorded(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	f.tamper(`CREATE TRIGGER refuse BEFORE INSERT ON hours BEGIN SELECT RAISE(FAIL, 'the disk is full'); END`)
	a, _ := publish(origin, "/a", 1, 1000)
	f.result(a, api.ResultFetched)
	if s := f.status(); s.LastDay.Fetches != 1 {
		t.Errorf("got %s", asJSON(s))
	}
	f.tamper(`DROP TRIGGER refuse`)
	noError(t, f.service.inspect.Meter.Record(t.Context()))
	if s := f.status(); s.LastDay.Fetches != 1 {
		t.Errorf("once recorded, got %s", asJSON(s))
	}
}

func TestUsageCountsWrongFilesAndExports(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/a", 1, 1000)
	f.complete("team", a)
	f.result(api.Artifact{URL: a.URL, SHA256: digest.Of(nil)}, api.ResultFailed)
	export := f.do("GET", "/v1/sets/team/export", "")
	if u := f.status().LastDay; u.FetchedBytes != 2000 || u.ServedBytes != int64(len(export.body)) {
		t.Errorf("an export of %d bytes left %+v", len(export.body), u)
	}
}

func TestPagesShowOddStatesAndNoSecret(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		const secret, markup = "?token=hushhush", `<i>"&+`
		a, _ := publish(origin, "/a", 1, 100)
		a.Name, a.URL = markup, a.URL+secret
		nameless, _ := f.upload(2, 10)
		f.complete(markup, a)
		f.complete(markup, api.Artifact{SHA256: digest.Of(nameless)})
		f.complete("deleted", a)
		f.ensure(api.EnsureRequest{Set: "never", Artifacts: []api.Artifact{{URL: origin.URL + "/gone" + secret, Mirrors: []string{origin.URL + "/too" + secret}}}})
		f.do("DELETE", "/v1/sets/deleted", "")
		for _, object := range f.objects() {
			if object.Size == 10 {
				noError(t, f.store().Delete(t.Context(), object.Key))
			}
		}
		f.do("POST", "/v1/check", "{}")

		link := regexp.MustCompile(`href="([^"#]+)"`)
		seen := map[string]bool{}
		for queue := []string{f.server.URL + "/"}; len(queue) > 0; queue = queue[1:] {
			page, err := url.Parse(queue[0])
			noError(t, err)
			r := f.do("GET", queue[0], "")
			want := http.StatusOK
			if page.Query().Get("name") == "deleted" {
				want = http.StatusNotFound
			}
			if text := string(r.body); r.status != want || strings.Contains(text, "hushhush") || strings.Contains(text, "<i>") {
				t.Errorf("%s gave %d: %s", page, r.status, text)
			}
			for _, m := range link.FindAllStringSubmatch(string(r.body), -1) {
				next, err := page.Parse(html.UnescapeString(m[1]))
				noError(t, err)
				if !seen[next.String()] {
					seen[next.String()], queue = true, append(queue, next.String())
				}
			}
		}
		for _, path := range []string{"/ui/blob?sha256=" + digest.Of(nameless).String(), "/ui/set?name=deleted", "/ui/blobs?tab=faulty"} {
			if !seen[f.server.URL+path] {
				t.Errorf("no page led to %s", path)
			}
		}
		if strings.Contains(f.log.String(), "hushhush") {
			t.Errorf("the log has the secret: %s", f.log)
		}
	})
}
