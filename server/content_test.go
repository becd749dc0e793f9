package server

import (
	"net/http"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestConditionsHoldForBlobsAndForEachEncodingOfAnIndex(t *testing.T) {
	f, repo := start(t, testenv.Backend{}), newChartRepo(t)
	repo.add("redis", "1.0.0")
	index := f.addRepo("stable", repo.url) + "/index.yaml"
	_, blob := f.upload(1, 100)
	for _, c := range []struct{ url, encoding, vary string }{
		{f.server.URL + blob, "identity", ""},
		{index, "identity", "Accept-Encoding"},
		{index, "gzip", "Accept-Encoding"},
	} {
		whole := f.do("GET", c.url, "", "Accept-Encoding", c.encoding)
		etag := whole.header.Get("ETag")
		decode[api.Problem](t, f.do("GET", c.url, "", "Accept-Encoding", c.encoding, "If-Match", "W/"+etag), http.StatusPreconditionFailed)

		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.url, nil)
		noError(t, err)
		req.Header = http.Header{
			"Authorization": {"Bearer " + f.config.AdminToken}, "Accept-Encoding": {c.encoding},
			"If-Match": {`"other"`, etag}, "If-None-Match": {`"other"`, `"a,b", W/` + etag},
		}
		resp, err := f.http.Do(req)
		noError(t, err)
		noError(t, resp.Body.Close())
		if h := resp.Header; resp.StatusCode != http.StatusNotModified || h.Get("ETag") != etag || h.Get("Vary") != c.vary ||
			h.Get("Cache-Control") != whole.header.Get("Cache-Control") {
			t.Errorf("%+v: lists of two lines got %d, %v", c, resp.StatusCode, h)
		}
	}
}
