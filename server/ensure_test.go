package server

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestEachFileIsDownloadedOnceAndOutlivesItsOrigin(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		artifacts, bodies := make([]api.Artifact, 20), make([][]byte, 20)
		for i := range artifacts {
			artifacts[i], bodies[i] = publish(origin, fmt.Sprintf("/app-%02d.pkg", i), uint64(i), i*5000)
		}

		dry := f.ensure(api.EnsureRequest{Set: "one", DryRun: true, Artifacts: artifacts})
		if dry.Status != api.BatchCompleted || dry.Revision != 0 || f.do("GET", "/v1/sets/one", "").status != http.StatusNotFound {
			t.Fatalf("the dry run failed or made the set: %s", asJSON(dry))
		}
		f.complete("one", artifacts...)
		f.complete("two", artifacts...)
		if n := origin.Requests(); n != 20 {
			t.Errorf("the origin had %d requests, want 20", n)
		}

		origin.Stop()
		f = f.restart()
		for i, got := range f.complete("one", artifacts...).Artifacts {
			if got.Status != api.ResultHit || got.SHA256 != artifacts[i].SHA256 || got.Filename != fmt.Sprintf("app-%02d.pkg", i) {
				t.Errorf("result %d is %s", i, asJSON(got))
			}
			if r := f.do("GET", got.DownloadURL, ""); digest.Of(r.body) != got.SHA256 {
				t.Errorf("%s gave %d and other bytes", got.DownloadURL, r.status)
			}
			f.wantBlob(bodies[i])
		}
	})
}

func TestNoWrongBytesIn(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		good, goodBody := publish(origin, "/good.pkg", 1, 1000)
		f.complete("team", good)

		editor, _ := publish(origin, "/editor.pkg", 2, 1000)
		served := editor.SHA256
		editor.Name, editor.SHA256 = "editor", digest.Of([]byte("what was reviewed"))
		extra, extraBody := publish(origin, "/extra.pkg", 3, 1000)
		gone := api.Artifact{URL: origin.URL + "/gone.pkg"}
		request := asJSON(api.EnsureRequest{Set: "team", Artifacts: []api.Artifact{editor, extra, gone}})
		batch := decode[api.Batch](t, f.do("POST", "/v1/ensure", request), http.StatusUnprocessableEntity)

		failure := batch.Artifacts[0].Error
		if batch.Artifacts[0].Name != "editor" || failure.Code != api.CodeHashMismatch || failure.Expected != editor.SHA256 || failure.Actual != served || failure.Retryable {
			t.Errorf("the mismatch is reported as %s", asJSON(batch.Artifacts[0]))
		}
		for _, part := range []string{editor.URL, editor.SHA256.String(), served.String()} {
			if !strings.Contains(failure.Message, part) {
				t.Errorf("the message %q lacks %s", failure.Message, part)
			}
		}
		if e := batch.Artifacts[2].Error; e == nil || e.Code != api.CodeOriginError {
			t.Errorf("the second failure is reported as %s", asJSON(batch.Artifacts[2]))
		}

		f.wantBlob(goodBody)
		f.wantBlob(extraBody)
		if objects := f.objects(); len(objects) != 2 {
			t.Errorf("storage has %v, want only the two good blobs", objects)
		}
		set, err := f.Set(t.Context(), "team", 0)
		if err != nil || batch.Revision != 1 || set.Revision != 1 || len(set.Artifacts) != 1 || set.Artifacts[0].SHA256 != good.SHA256 {
			t.Errorf("the set changed: %s, %v", asJSON(set), err)
		}
	})
}

func TestMismatchSaysWhenTheURLLastMatched(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/editor.pkg", 1, 100)
	f.complete("", a)
	if err := f.store().Delete(t.Context(), f.objects()[0].Key); err != nil {
		t.Fatal(err)
	}
	publish(origin, "/editor.pkg", 2, 100)
	if e := f.result(a, api.ResultFailed).Error; e.LastMatched.IsZero() || e.Size != 100 {
		t.Errorf("got %s", asJSON(e))
	}
}

func TestUnpinnedURLIsRevalidated(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		first, _ := publish(origin, "/agent.msi", 1, 1000)
		a := api.Artifact{URL: first.URL}
		f.result(a, api.ResultFetched)
		if got := f.result(a, api.ResultRevalidated); got.SHA256 != first.SHA256 || got.Size != 1000 || got.Filename != "agent.msi" || origin.Downloads() != 1 {
			t.Errorf("after %d downloads, got %s", origin.Downloads(), asJSON(got))
		}
		second, _ := publish(origin, "/agent.msi", 2, 2000)
		if got := f.result(a, api.ResultFetched); got.SHA256 != second.SHA256 {
			t.Errorf("got %s", asJSON(got))
		}

		source, err := f.Source(t.Context(), a.URL)
		if err != nil || source.SHA256 != second.SHA256 || len(source.History) != 2 || source.History[1].SHA256 != first.SHA256 {
			t.Errorf("the source is %s, %v", asJSON(source), err)
		}
		f.result(first, api.ResultHit)
	})
}

func TestOneDownloadPerMiss(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		pinned, _ := publish(origin, "/pinned.pkg", 1, 100_000)
		unpinned, _ := publish(origin, "/unpinned.pkg", 2, 100_000)
		unpinned.SHA256 = digest.Digest{}
		_, releasePinned := origin.Gate("/pinned.pkg")
		_, releaseUnpinned := origin.Gate("/unpinned.pkg")

		var waiting, callers sync.WaitGroup
		for range 50 {
			waiting.Add(1)
			callers.Go(func() {
				reported := sync.OnceFunc(waiting.Done)
				defer reported()
				batch, err := f.Ensure(t.Context(), api.EnsureRequest{Artifacts: []api.Artifact{pinned, unpinned}}, func(b *api.Batch) {
					if b.Artifacts[0].BytesDone > 0 && b.Artifacts[1].BytesDone > 0 {
						reported()
					}
				})
				if err != nil || batch.Status != api.BatchCompleted {
					t.Errorf("got %s, %v", asJSON(batch), err)
				}
			})
		}
		waiting.Wait()
		releasePinned()
		releaseUnpinned()
		callers.Wait()
		if n := origin.Requests(); n != 2 {
			t.Errorf("the origin had %d requests for two files", n)
		}
	})
}

func TestHitsCostAFixedNumberOfRoundTrips(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b), testenv.NewOrigin(t)
		artifacts := make([]api.Artifact, 120)
		for i := range artifacts {
			artifacts[i], _ = publish(origin, fmt.Sprint("/", i), uint64(i), 64)
		}
		f.complete("", artifacts...)

		cost := func(set string, n int) float64 {
			least := math.Inf(1)
			for i := range 3 {
				before := testutil.ToFloat64(f.service.metrics.RoundTrips)
				request := asJSON(api.EnsureRequest{Set: fmt.Sprint(set, i), Artifacts: artifacts[:n]})
				decode[api.Batch](t, f.do("POST", "/v1/ensure", request), http.StatusOK)
				least = min(least, testutil.ToFloat64(f.service.metrics.RoundTrips)-before)
			}
			return least
		}
		// Time can only add to a count: by background work, reports of progress, or a second hold of a slow batch's
		// blobs. So the least that is ever seen is the true one, and a difference is measured again before it counts.
		few, many := math.Inf(1), math.Inf(1)
		for round := range 10 {
			few, many = min(few, cost(fmt.Sprint("few", round), 2)), min(many, cost(fmt.Sprint("many", round), len(artifacts)))
			if few == many {
				break
			}
		}
		t.Logf("round trips into a new set: %v", many)
		if few != many || few == 0 {
			t.Errorf("2 hits cost %v round trips, and %d cost %v", few, len(artifacts), many)
		}
	})
}

func TestHashAloneIsAHitOrNotCached(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/tool.deb", 1, 100)
	if e := f.result(api.Artifact{SHA256: a.SHA256}, api.ResultFailed).Error; e.Code != api.CodeNotCached {
		t.Errorf("got %s", asJSON(e))
	}
	if b := f.complete("team", api.Artifact{SHA256: a.SHA256, Optional: true}); b.Artifacts[0].Status != api.ResultSkipped {
		t.Errorf("got %s", asJSON(b))
	}
	f.complete("", a)
	shouted := fmt.Sprintf(`{"artifacts": [{"sha256": "SHA256:%s"}]}`, strings.ToUpper(a.SHA256.String()))
	got := decode[api.Batch](t, f.do("POST", "/v1/ensure", shouted), http.StatusOK).Artifacts[0]
	if got.Status != api.ResultHit || got.SHA256 != a.SHA256 || got.Filename != "tool.deb" {
		t.Errorf("got %s", asJSON(got))
	}
}

func TestOptionalDoesNotForgiveWrongBytes(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	f.result(api.Artifact{URL: origin.Serve("/a", []byte("a")), SHA256: digest.Of([]byte("b")), Optional: true}, api.ResultFailed)
}

func TestOnlyARealFetchWritesASource(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/v1.pkg", 1, 100)
	f.complete("", a)
	a.URL = origin.URL + "/v2.pkg"
	f.result(a, api.ResultHit)
	decode[api.Problem](t, f.do("GET", "/v1/sources?url="+url.QueryEscape(a.URL), ""), http.StatusNotFound)
}

func TestWaitGivesALocationAndProgress(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/slow.pkg", 1, 200_000)
	arrived, release := origin.Gate("/slow.pkg")
	accepted := f.do("POST", "/v1/ensure?wait=0s", asJSON(api.EnsureRequest{Artifacts: []api.Artifact{a}}))
	decode[api.Batch](t, accepted, http.StatusAccepted)
	location := accepted.header.Get("Location")
	<-arrived

	var got api.Result
	for got.BytesDone == 0 {
		got = decode[api.Batch](t, f.do("GET", location+"?wait=10ms", ""), http.StatusOK).Artifacts[0]
	}
	if got.Status != api.ResultPending || got.Size != 200_000 || got.BytesDone > 100_000 {
		t.Errorf("half-way, got %s", asJSON(got))
	}
	release()
	waited := decode[api.Batch](t, f.do("GET", location+"?wait=1m", ""), http.StatusOK)
	later := decode[api.Batch](t, f.do("GET", location, ""), http.StatusOK)
	if diff := cmp.Diff(waited, later); diff != "" || later.Status != api.BatchCompleted {
		t.Errorf("ended as %s, and read again differs:\n%s", waited.Status, diff)
	}
}

func TestCallerLeavingDoesNotStopTheBatch(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	a, _ := publish(origin, "/slow.pkg", 1, 200_000)
	_, release := origin.Gate("/slow.pkg")
	ctx, leave := context.WithCancel(t.Context())
	var id string
	if _, err := f.Ensure(ctx, api.EnsureRequest{Set: "team", Artifacts: []api.Artifact{a}}, func(b *api.Batch) { id = b.ID; leave() }); err == nil {
		t.Fatal("the caller did not leave")
	}
	release()
	if b := decode[api.Batch](t, f.do("GET", "/v1/batches/"+id+"?wait=1m", ""), http.StatusOK); b.Revision != 1 || origin.Requests() != 1 {
		t.Errorf("after %d requests, got %s", origin.Requests(), asJSON(b))
	}
}

func TestMalformedRequestNamesEveryBadField(t *testing.T) {
	f, origin := start(t, testenv.Backend{}), testenv.NewOrigin(t)
	good, _ := publish(origin, "/good", 1, 10)
	for body, want := range map[string][]string{
		`{}`:                  {"/artifacts"},
		`{"artifacts": null}`: {"/artifacts"},
		`{"artifacts": {}}`:   {"/artifacts"},
		`[]`:                  {""},
		`{"artifacts": [`:     nil,
		`{"artifacts": []} 1`: nil,
		`{"set": "a\u0000", "dryrun": true, "artifacts": [` + asJSON(good) + `, {"sha256": "abc", "optional": 1}, {"url": "ftp://x/y", "name": "a/b"}, {}, 7, {"sha256": ""}]}`: {
			"/dryrun", "/artifacts/1/optional", "/artifacts/1/sha256", "/artifacts/4", "/artifacts/5/sha256",
			"/set", "/artifacts/2/name", "/artifacts/2/url", "/artifacts/3",
		},
		`{"set": "s", "artifacts": [{"name": "a", "url": "http://127.0.0.1/1"}, {"name": "a", "url": "http://127.0.0.1/2"}]}`: {"/artifacts/1/name"},
	} {
		p := decode[api.Problem](t, f.do("POST", "/v1/ensure", body), http.StatusBadRequest)
		var got []string
		for _, e := range p.Errors {
			got = append(got, e.Pointer)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", body, diff)
		}
	}
	if origin.Requests() != 0 {
		t.Error("a malformed request started a download")
	}
}

func TestBodyAsWindowsSavesItIsRead(t *testing.T) {
	f := start(t, testenv.Backend{})
	const text = "{\"set\": \"caf\u00e9\",\r\n\"artifacts\": []}\r\n"
	utf16 := []byte{0xff, 0xfe}
	for _, r := range text {
		utf16 = append(utf16, byte(r), 0)
	}
	for _, body := range []string{"\ufeff" + text, string(utf16)} {
		if b := decode[api.Batch](t, f.do("POST", "/v1/ensure", body), http.StatusOK); b.Set != "café" {
			t.Errorf("the set is %q", b.Set)
		}
	}
}
