package server

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

// browser is headless Chromium. Any message on its console, such as a breach of the CSP, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.UserDataDir(t.TempDir()), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, giveUp := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(giveUp)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)

	messages := chromedp.Console(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			t.Errorf("the console has %s", m)
		}
	})
	t.Cleanup(func() {
		noError(t, chromedp.Cancel(ctx))
		listener.Wait()
	})
	return browser{t, ctx}
}

// visit does something that loads a page, and checks that page's heading and some of its text.
func (b browser) visit(action chromedp.Action[chromedp.Void], heading string, texts ...string) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, action)
	noError(b.t, err)
	type page struct {
		Heading, Text    string
		Images, Overflow int
	}
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[page](`({
		Heading: document.querySelector("h1").textContent, Text: document.querySelector("main").textContent,
		Images: document.querySelectorAll("main img").length,
		Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth})`))
	noError(b.t, err)
	if got != (page{Heading: heading, Text: got.Text}) {
		b.t.Errorf("want %q, with no image and no sideways scrolling; got %+v", heading, got)
	}
	for _, text := range texts {
		if !strings.Contains(got.Text, text) {
			b.t.Errorf("the page %q lacks %q:\n%s", heading, text, got.Text)
		}
	}
}

// follow opens a link from the keyboard.
func follow(selector chromedp.CSS) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(selector, kb.Enter)
}

func TestBrowserWalksThePages(t *testing.T) {
	const name = `<img src=x onerror="console.error(1)"> & ../?#`
	f, origin := start(t, testenv.Backend{}, withAdminToken), testenv.NewOrigin(t)
	b := newBrowser(t)
	home := strings.Replace(f.server.URL, "://", "://anyone:"+f.token(api.TokenRequest{Name: "viewer", Role: api.RoleRead})+"@", 1)
	noError(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 740)))
	b.visit(chromedp.Navigate(home), "The larder is empty", "export LARDER_SERVER="+f.server.URL)

	editor, _ := publish(origin, "/editor.pkg", 1, 3000)
	agent, _ := publish(origin, "/agent.deb", 2, 1000)
	agent.Name = "<img src=y>"
	f.complete(name, editor)
	f.complete(name, editor, agent)
	f.ensure(api.EnsureRequest{Set: name, Artifacts: []api.Artifact{{URL: origin.URL + "/gone.msi"}}})
	b.visit(chromedp.Navigate(home), "Overview", "3.0 kB", "33%", "gone.msi", name, "Nothing is downloading")

	slow, _ := publish(origin, "/slow.iso", 3, 1000)
	_, release := origin.Gate("/slow.iso")
	f.do("POST", "/v1/ensure?wait=0s", asJSON(api.EnsureRequest{Artifacts: []api.Artifact{slow}}))
	noError(t, chromedp.Do(b.ctx, chromedp.WaitReady(chromedp.CSS(`progress[value="500"]`))))
	release()

	b.visit(follow(`a[href*="batch?"]`), "Batch failed", "origin_error", name)
	b.visit(follow(`a[href$="/sets"]`), "Sets", name)
	b.visit(follow(`main a[href*="set?"]`), name, "Revision 2, the current one", agent.Name)
	b.visit(follow(`a[href*="changes?"]`), name, "add", agent.Name)
	b.visit(follow(`a.hash`), "agent.deb", agent.SHA256.String(), name)
	b.visit(follow(`a[href*="source?"]`), agent.URL, "Has served", name)
	b.visit(chromedp.SendKeys(chromedp.CSS(`[type=search]`), "<img"+kb.Enter), "Search for “<img”", name, agent.Name)
	b.visit(follow(`a[href$="/blobs"]`), "Blobs", "editor.pkg")
	b.visit(follow(`a[href$="/sources"]`), "Sources", editor.URL)
	b.visit(follow(`a[href$="/drift"]`), "Sources", "No pinned URL")
	origin.Serve("/charts/index.yaml", []byte("{apiVersion: v1, entries: {}}"))
	for _, alias := range []string{"stable", "well-known"} {
		_, err := f.AddRepo(t.Context(), alias, origin.URL+"/charts")
		noError(t, err)
	}
	b.visit(follow(`a[href$="/repos"]`), "Repositories", "/helm/stable", "also as well-known")
	b.visit(follow(`a[href$="/batches"]`), "Batches", "completed", "failed")
	b.visit(follow(`.brand`), "Overview")
	b.visit(follow(`a[href$="month"]`), "Overview", "30 days ago")
}

func TestBadAddressGetsAPageThatSaysWhy(t *testing.T) {
	f := start(t, testenv.Backend{})
	for page, want := range map[string]int{
		"nothing": 404, "..%2Ftemplates%2Fframe.html": 404, "set?name=a": 404, "set": 400, "set?name=a&revision=x": 400,
		"changes?name=%00": 400, "blob?sha256=<b>": 400, "source?id=%ff": 400, "batch?id=%ff": 404, "blobs?cursor=!": 400,
	} {
		r := f.do("GET", "/ui/"+page, "")
		if r.status != want || !strings.Contains(string(r.body), "Request "+r.header.Get(requestIDHeader)) ||
			!strings.HasPrefix(r.header.Get("Content-Security-Policy"), "default-src 'none'") || strings.Contains(string(r.body), "<b>") {
			t.Errorf("%s got %d, want %d: %s", page, r.status, want, r.body)
		}
	}
}
