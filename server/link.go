package server

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
)

// A linker signs the links that open one blob with no token. Its first key signs, and all of them verify.
// A signature has no expiry: Fleet downloads again whenever a link changes.
type linker struct{ keys []string }

// catalogKey, among the link keys, stands for the one that the catalog keeps. Naming it after a new key
// is how a service moves off the default without breaking the links in use.
const catalogKey = "catalog"

func (s *Service) newLinker(ctx context.Context) (linker, error) {
	keys := slices.Clone(s.config.LinkKeys)
	for i, key := range keys {
		if key == catalogKey {
			var err error
			if keys[i], err = s.catalog.Settle(ctx, catalog.SettingLinkKey, rand.Text()+rand.Text()); err != nil {
				return linker{}, err
			}
		}
	}
	return linker{keys: keys}, nil
}

func signature(key string, d digest.Digest) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("larder link v1\x00"))
	mac.Write(d[:])
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

func (l linker) verify(given string, d digest.Digest) bool {
	return slices.ContainsFunc(l.keys, func(key string) bool { return hmac.Equal([]byte(given), []byte(signature(key, d))) })
}

// baseURL is what the links in the reply to r begin with.
func (s *Service) baseURL(r *http.Request) string {
	switch {
	case s.config.PublicURL != "":
		return s.config.PublicURL
	case r.TLS != nil:
		return "https://" + r.Host
	default:
		return "http://" + r.Host
	}
}

// downloadURL returns the address of a blob that needs no other credential.
func (s *Service) downloadURL(r *http.Request, d digest.Digest, filename string) string {
	route := "/v1/blobs/"
	if s.auth.on.Load() {
		route = "/d/" + signature(s.links.keys[0], d) + "/"
	}
	return s.baseURL(r) + route + d.String() + "/" + url.PathEscape(filename)
}

func (s *Service) getLink(w http.ResponseWriter, r *http.Request) error {
	d, err := digest.Parse(param(r, "sha256"))
	if err != nil || !s.links.verify(param(r, "signature"), d) {
		return forbidden("this link was not signed for this blob, or its key has been retired")
	}
	return s.sendBlob(w, r, d, param(r, "filename"))
}
