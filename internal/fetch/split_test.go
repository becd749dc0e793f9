package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// The file of these tests is one byte, after which it is split, and then four shares.
const (
	share     = 2 * largeBuffer
	splitSize = 1 + maxStreams*share
)

var (
	splitData = testenv.Bytes(1, splitSize)
	otherData = testenv.Bytes(2, splitSize)
	served    = content(splitData, "ETag", `"1"`)
	// The requests for shares 3, 2 and 1, in the order that they are made.
	allShares = []string{shareRange(3, 0), shareRange(2, 0), shareRange(1, 0)}
)

// shareRange names share i, less the bytes that are done.
func shareRange(i, done int) string { return fmt.Sprintf("bytes=%d-%d", 1+i*share+done, (i+1)*share) }

// setUpSplit returns a fetcher that finds every reply slow, so that no test depends on a clock.
func setUpSplit(t *testing.T) (*Fetcher, *testenv.Origin) {
	t.Helper()
	f, origin := setUp(t, maxSilence)
	f.hosts = newHostLimit(2 * maxStreams)
	f.split = splitPolicy{minPart: share, slowRate: math.Inf(1)}
	t.Cleanup(func() {
		wantEmpty(t, f.spool)
		if hosts, claimed := len(f.hosts.hosts), f.spool.quota.used.Load(); hosts != 0 || claimed != 0 {
			t.Errorf("turns at %d hosts and %d bytes of the quota are still held", hosts, claimed)
		}
	})
	return f, origin
}

// slowOrigin sends one byte of its first reply, and more only once some ranges have been answered.
type slowOrigin struct {
	data   []byte           // of the first reply; splitData if nil
	noETag bool             // on the first reply
	after  int              // how many ranges the first reply waits for
	upTo   int              // where it then stops, if not at the end
	cut    bool             // whether it hangs up there, or waits for the client to
	later  http.HandlerFunc // answers all other requests

	mu       sync.Mutex
	begun    bool
	asked    []string // the Range of each later request
	answered chan struct{}
}

func (o *slowOrigin) serve(origin *testenv.Origin) (url string) {
	o.answered = make(chan struct{}, maxAttempts*maxStreams)
	if o.data == nil {
		o.data = splitData
	}
	return origin.Handle("/a", func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		first := !o.begun
		if o.begun = true; !first {
			o.asked = append(o.asked, r.Header.Get("Range"))
		}
		o.mu.Unlock()
		if first {
			o.serveFirst(w, r)
		} else {
			o.serveLater(w, r)
		}
	})
}

func (o *slowOrigin) serveFirst(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Accept-Ranges", "bytes")
	w.Header().Set("Content-Length", strconv.Itoa(len(o.data)))
	if !o.noETag {
		w.Header().Set("ETag", `"1"`)
	}
	send(w, o.data[:1])
	for range o.after {
		select {
		case <-o.answered:
		case <-r.Context().Done():
			return
		}
	}
	send(w, o.data[1:cmp.Or(o.upTo, len(o.data))])
	if o.upTo > 0 && !o.cut {
		<-r.Context().Done()
	}
}

// serveLater counts a request as answered when the client hangs up, and so has read all that it will.
func (o *slowOrigin) serveLater(w http.ResponseWriter, r *http.Request) {
	defer func() { o.answered <- struct{}{} }()
	w.Header().Set("Connection", "close")
	o.later(w, r)
	send(w, nil)
	<-r.Context().Done()
}

func (o *slowOrigin) wantAsked(t *testing.T, want ...string) {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Equal(o.asked, want) {
		t.Errorf("after the first request came %q, want %q", o.asked, want)
	}
}

// send ignores errors, since the client may hang up when it likes.
func send(w http.ResponseWriter, data []byte) {
	if len(data) > 0 {
		_, _ = w.Write(data)
	}
	_ = http.NewResponseController(w).Flush()
}

func asking(value string, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { r.Header.Set("Range", value); h(w, r) }
}

func refusal(code int, headers ...string) http.HandlerFunc {
	return with(status(code, headers...), "Content-Length", "0")
}

// goroutine names the calling goroutine.
func goroutine() string {
	stack := make([]byte, 64)
	return string(bytes.Fields(stack[:runtime.Stack(stack, false)])[1])
}

// watchProgress fails the test unless req's progress rises to total, on this goroutine.
func watchProgress(t *testing.T, req *Request, total int64) {
	caller, last := goroutine(), int64(0)
	req.Progress = func(done, of int64) {
		if done < last || of != total || goroutine() != caller {
			t.Errorf("progress went from %d to %d of %d, on goroutine %s of %s", last, done, of, goroutine(), caller)
		}
		last = done
	}
	t.Cleanup(func() {
		if last != total {
			t.Errorf("progress ended at %d of %d", last, total)
		}
	})
}

func TestSlowFileComesInRangesWithNoByteTwice(t *testing.T) {
	for name, pin := range map[string]digest.Digest{"strong ETag": {}, "hash": digest.Of(splitData)} {
		t.Run(name, func(t *testing.T) {
			f, origin := setUpSplit(t)
			f.spool.SetLimit(splitSize) // Parts need no room of their own.
			o := &slowOrigin{noETag: !pin.IsZero(), after: 3, upTo: 1 + share, later: served}
			req := Request{URL: mustParse(t, o.serve(origin)), Digest: pin}
			watchProgress(t, &req, splitSize)
			success(t, f, req, splitData)
			o.wantAsked(t, allShares...)
			if origin.BytesSent() != splitSize {
				t.Errorf("the origin sent %d bytes, want %d", origin.BytesSent(), splitSize)
			}
		})
	}
}

func TestFileIsSplitOnlyIfThatIsSafeAndPays(t *testing.T) {
	for name, c := range map[string]struct {
		ranges, etag, encoding string
		total                  int64
		want                   bool
	}{
		"fit":              {"bytes", `"1"`, "", splitSize, true},
		"small":            {"bytes", `"1"`, "", 2*share - 1, false},
		"unknown length":   {"bytes", `"1"`, "", -1, false},
		"no Accept-Ranges": {"", `"1"`, "", splitSize, false},
		"weak ETag":        {"bytes", `W/"1"`, "", splitSize, false},
		"only a date":      {"bytes", "", "", splitSize, false},
		"encoded":          {"bytes", `"1"`, "gzip", splitSize, false},
	} {
		u := mustParse(t, "http://h/a")
		resp := &http.Response{ContentLength: c.total, Header: http.Header{
			"Accept-Ranges": {c.ranges}, "Etag": {c.etag}, "Content-Encoding": {c.encoding},
			"Last-Modified": {"Wed, 01 Jan 2020 00:00:00 GMT"}, "Date": {"Thu, 02 Jan 2020 00:00:00 GMT"},
		}}
		d := &download{fetcher: &Fetcher{split: splitPolicy{minPart: share}}, transfer: newTransfer(&File{}, resp, u, u)}
		if _, got := d.lead(t.Context(), http.NoBody).(*lead); got != c.want {
			t.Errorf("%s: may be split is %t", name, got)
		}
	}
}

func TestFastReplyOrBusyHostMeansOneRequest(t *testing.T) {
	for name, change := range map[string]func(*Fetcher){
		"fast": func(f *Fetcher) { f.split.slowRate = 0 },
		"busy": func(f *Fetcher) { f.hosts = newHostLimit(1) },
	} {
		f, origin := setUpSplit(t)
		change(f)
		success(t, f, Request{URL: mustParse(t, origin.Serve("/a", splitData))}, splitData)
		if origin.Requests() != 1 {
			t.Errorf("%s: %d requests", name, origin.Requests())
		}
	}
}

func TestFirstReplyReadsOnWhenARangeIsNotServed(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"refused":              refusal(416),
		"single use":           refusal(403),
		"throttled":            refusal(429, "Retry-After", "3600"),
		"overloaded":           refusal(503),
		"ignored":              ignoring("Range", served),
		"wrong start":          asking(shareRange(2, 0), served),
		"too short":            asking(fmt.Sprintf("bytes=%d-%d", 1+3*share, 2+3*share), served),
		"other total":          content(append(slices.Clone(otherData), 0), "ETag", `"1"`),
		"encoded":              content(otherData, "ETag", `"1"`, "Content-Encoding", "br"),
		"changed":              content(otherData, "ETag", `"2"`),
		"changed, no If-Range": ignoring("If-Range", content(otherData, "ETag", `"2"`)),
		"changed, no ETag":     ignoring("If-Range", content(otherData)),
	} {
		t.Run(name, func(t *testing.T) {
			f, origin := setUpSplit(t)
			o := &slowOrigin{after: 1, later: answer}
			req := Request{URL: mustParse(t, o.serve(origin))}
			watchProgress(t, &req, splitSize)
			success(t, f, req, splitData)
			o.wantAsked(t, allShares[0])
		})
	}
}

func TestSplitSurvivesWhatGoesWrongMidway(t *testing.T) {
	const cutAt = largeBuffer + 7
	cut := testenv.Cut(served, cutAt, 1)
	for name, c := range map[string]struct {
		origin *slowOrigin
		asked  []string
	}{
		"two connections allowed": {
			&slowOrigin{after: 2, upTo: 1 + 3*share, later: inTurn(served, refusal(429))},
			allShares[:2],
		},
		"a range is cut": {
			&slowOrigin{after: 3, upTo: 1 + share, later: inTurn(served, cut, served, refusal(503), served)},
			slices.Concat(allShares, []string{shareRange(2, cutAt), shareRange(2, cutAt)}),
		},
		"the first reply is cut": {
			&slowOrigin{after: 3, upTo: 1 + cutAt, cut: true, later: served},
			slices.Concat(allShares, []string{shareRange(0, cutAt)}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, origin := setUpSplit(t)
			req := Request{URL: mustParse(t, c.origin.serve(origin))}
			watchProgress(t, &req, splitSize)
			success(t, f, req, splitData)
			c.origin.wantAsked(t, c.asked...)
			if origin.BytesSent() != splitSize {
				t.Errorf("the origin sent %d bytes, want %d", origin.BytesSent(), splitSize)
			}
		})
	}
}

func TestUnansweredRangeIsOvertaken(t *testing.T) {
	f, origin := setUpSplit(t)
	o := &slowOrigin{after: 1}
	o.later = func(_ http.ResponseWriter, r *http.Request) { o.answered <- struct{}{}; <-r.Context().Done() }
	success(t, f, Request{URL: mustParse(t, o.serve(origin))}, splitData)
	o.wantAsked(t, allShares[0])
}

func TestPiecesOfTwoFilesGiveWayToOneStream(t *testing.T) {
	t.Run("seen by the hash", func(t *testing.T) {
		f, origin := setUpSplit(t)
		o := &slowOrigin{noETag: true, after: 3, upTo: 1 + share, later: content(otherData)}
		success(t, f, Request{URL: mustParse(t, o.serve(origin)), Digest: digest.Of(otherData)}, otherData)
		o.wantAsked(t, slices.Concat(allShares, []string{""})...)
	})
	t.Run("seen on resuming", func(t *testing.T) {
		f, origin := setUpSplit(t)
		o := &slowOrigin{after: 3, upTo: 2, cut: true, later: inTurn(served, served, served, content(otherData, "ETag", `"2"`))}
		success(t, f, Request{URL: mustParse(t, o.serve(origin))}, otherData)
		o.wantAsked(t, slices.Concat(allShares, []string{shareRange(0, 1)})...)
	})
}

func TestEveryRangeTakesTheRedirectAndItsCredentials(t *testing.T) {
	f, origin := setUpSplit(t)
	front := testenv.NewOrigin(t)
	f.hosts = newHostLimit(0)
	f.router.origins = mustLoad(t, t.TempDir(), "- {match: %q, headers: {X-Key: hunter2}}", front.URL)
	keyed := func(want string, h http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("X-Key"); got != want {
				t.Errorf("%s got the key %q, want %q", r.Host, got, want)
			}
			h(w, r)
		}
	}
	o := &slowOrigin{after: 3, upTo: 1 + share, later: keyed("", served)}
	success(t, f, Request{URL: mustParse(t, front.Handle("/a", keyed("hunter2", redirectTo(o.serve(origin)))))}, splitData)
	if o.wantAsked(t, allShares...); front.Requests() != maxStreams {
		t.Errorf("%d requests began at the URL asked for, want %d", front.Requests(), maxStreams)
	}
}

func TestRangeIsNotRedirectedToADeniedOrigin(t *testing.T) {
	f, origin := setUpSplit(t)
	denied := testenv.NewOrigin(t)
	f.router.origins = mustLoad(t, t.TempDir(), "- {match: %q, headers: {X-Key: hunter2}, tokens: [other]}", denied.URL)
	o := &slowOrigin{after: 1, later: refusal(302, "Location", denied.Handle("/a", served))}
	success(t, f, Request{URL: mustParse(t, o.serve(origin)), Digest: digest.Of(splitData)}, splitData)
	if denied.Requests() != 0 {
		t.Errorf("%d requests reached it", denied.Requests())
	}
}

func TestFileOverTheQuotaIsNeverSplit(t *testing.T) {
	f, origin := setUpSplit(t)
	f.spool.SetLimit(splitSize - 1)
	o := &slowOrigin{after: 1, later: served}
	if e := failure(t, f, Request{URL: mustParse(t, o.serve(origin))}, "--max-temp-size"); e.Kind != TooLarge {
		t.Errorf("got %#v", e)
	}
	o.wantAsked(t)
}

func TestCancellingASplitLeavesNoPartRunning(t *testing.T) {
	// A range that stalls one byte short never lands its last buffer.
	short := func(w http.ResponseWriter, r *http.Request) {
		var first, last int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last) // A wrong range would fail the test.
		status(206, "ETag", `"1"`, "Content-Length", strconv.Itoa(share),
			"Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, splitSize))(w, r)
		send(w, splitData[first:last])
	}
	for name, arrange := range map[string]func(*slowOrigin, *Request, context.CancelFunc){
		"in the first reply": func(o *slowOrigin, _ *Request, cancel context.CancelFunc) {
			o.after, o.later = 3, inTurn(short, short, func(http.ResponseWriter, *http.Request) { cancel() })
		},
		"behind a range": func(o *slowOrigin, req *Request, cancel context.CancelFunc) {
			o.after, o.upTo, o.later = 2, 1+share, inTurn(served, short, served)
			req.Progress = func(done, _ int64) {
				if done == splitSize-largeBuffer {
					cancel()
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, origin := setUpSplit(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var o slowOrigin
			var req Request
			arrange(&o, &req, cancel)
			req.URL = mustParse(t, o.serve(origin))
			if _, err := f.Fetch(ctx, req); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			stacks := make([]byte, 1<<20)
			if stacks = stacks[:runtime.Stack(stacks, true)]; bytes.Contains(stacks, []byte("receivePart")) {
				t.Errorf("a part still runs:\n%s", stacks)
			}
		})
	}
}

func TestAnyFewFaultsStillGiveTheFile(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f, origin := setUpSplit(t)
			f.hosts = newHostLimit(4 + random.IntN(8))
			data := splitData[:1000+random.IntN(share*2)]
			f.split.minPart = int64(len(data) / (3 + random.IntN(20)))

			sound := content(data, "ETag", `"1"`)
			answers := slices.Repeat([]http.HandlerFunc{sound}, 8)
			for range maxFailures - 2 {
				faults := []http.HandlerFunc{
					testenv.Cut(sound, random.IntN(len(data)/4), 1), testenv.Cut(sound, random.IntN(100), 1),
					refusal(429), refusal(503), ignoring("Range", sound),
					onRange(refusal(416), sound), onRange(asking("bytes=0-9", sound), sound),
					onRange(ignoring("If-Range", content(otherData[:len(data)], "ETag", `"2"`)), sound),
				}
				answers[random.IntN(len(answers)-1)] = faults[random.IntN(len(faults))]
			}
			o := &slowOrigin{data: data, after: 1, later: inTurn(answers...)}
			if random.IntN(2) == 0 {
				o.upTo, o.cut = 1+random.IntN(len(data)), true
			}
			req := Request{URL: mustParse(t, o.serve(origin))}
			if random.IntN(2) == 0 {
				req.Digest = digest.Of(data)
			}
			success(t, f, req, data)
		})
	}
}

func onRange(ranged, plain http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			ranged(w, r)
		} else {
			plain(w, r)
		}
	}
}
