package server

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

const publicURL = "https://cache.example"

// follow opens a link on this replica, with no credential.
func (f *fixture) follow(link string) reply {
	return f.do("GET", strings.TrimPrefix(link, publicURL), "", "Authorization", "")
}

func TestLinkOpensOneBlobOnEveryReplica(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f, origin := start(t, b, withAdminToken, func(c *Config) { c.PublicURL = publicURL }), testenv.NewOrigin(t)
		mine, body := publish(origin, "/My App+1.pkg", 1, 100)
		theirs, _ := publish(origin, "/theirs.pkg", 2, 100)
		link := f.complete("", mine, theirs).Artifacts[0].DownloadURL
		if !strings.HasPrefix(link, publicURL+"/d/") || !strings.HasSuffix(link, mine.SHA256.String()+"/My%20App+1.pkg") {
			t.Fatalf("the link is %s", link)
		}

		other := open(t, f.config)
		if again := other.complete("", mine).Artifacts[0].DownloadURL; again != link {
			t.Errorf("another replica gives %s for %s", again, link)
		}
		if r := other.follow(link); !bytes.Equal(r.body, body) {
			t.Errorf("the link gave %d", r.status)
		}
		swapped := strings.Replace(link, mine.SHA256.String(), theirs.SHA256.String(), 1)
		decode[api.Problem](t, f.follow(swapped), http.StatusForbidden)
		if signature := strings.Split(link, "/")[4]; strings.Contains(f.log.String()+other.log.String(), signature) {
			t.Error("the log has the link's signature")
		}
	})
}

func TestRotatingTheKeyKeepsLinksInUse(t *testing.T) {
	f, origin := start(t, testenv.Backend{}, withAdminToken, func(c *Config) { c.PublicURL = publicURL }), testenv.NewOrigin(t)
	a, _ := publish(origin, "/a.pkg", 1, 100)
	old := f.complete("", a).Artifacts[0].DownloadURL

	f.config.LinkKeys = []string{"a new key, long enough", "catalog"}
	f = f.restart()
	fresh := f.complete("", a).Artifacts[0].DownloadURL
	if fresh == old || f.follow(old).status != http.StatusOK || f.follow(fresh).status != http.StatusOK {
		t.Errorf("with both keys, %s and %s do not both work", old, fresh)
	}

	f.config.LinkKeys = f.config.LinkKeys[:1]
	f = f.restart()
	if f.follow(old).status != http.StatusForbidden || f.follow(fresh).status != http.StatusOK {
		t.Error("with the old key retired, the wrong links work")
	}
}
