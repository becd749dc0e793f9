//go:build linux

package bench

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// nginx is both the origin and, on another port, the peer: a proxy_cache in front of that origin.
type nginx struct {
	b             *testing.B
	origin, cache string // URLs. Under /slow, the origin caps each connection at 25 MB/s.
	root          string
	files         uint64
}

const nginxConfig = `
daemon off; pid nginx.pid; error_log stderr; worker_processes auto; %s
events { worker_connections 4096; }
http {
	access_log off; sendfile on; tcp_nopush on; keepalive_requests 100000000;
	client_body_temp_path t1; proxy_temp_path t2; fastcgi_temp_path t3; uwsgi_temp_path t4; scgi_temp_path t5;
	proxy_cache_path cache keys_zone=artifacts:16m use_temp_path=off;
	server {
		listen %s; root files;
		location /slow/ { alias files/; limit_rate 25000000; sendfile_max_chunk 256k; }
	}
	server {
		listen %s;
		location / { proxy_pass http://%[2]s; proxy_cache artifacts; proxy_cache_valid 1h; add_header X-Cache $upstream_cache_status; }
	}
}`

func startNginx(b *testing.B) *nginx {
	dir, origin, cache, user := b.TempDir(), testenv.FreeAddress(b), testenv.FreeAddress(b), ""
	if os.Geteuid() == 0 {
		user = "user root;" // or its workers could not enter dir
	}
	n := &nginx{b: b, origin: "http://" + origin, cache: "http://" + cache, root: filepath.Join(dir, "files")}
	must(b, os.Mkdir(n.root, 0o700))
	must(b, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, user, origin, cache), 0o600))
	serve(b, exec.Command(testenv.Program(b, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr"), n.origin)
	return n
}

// publish puts so many new files of random bytes on the origin, and returns the artifacts that pin them.
func (n *nginx) publish(count int, size int64) []api.Artifact {
	artifacts := make([]api.Artifact, count)
	for i := range artifacts {
		n.files++
		name := fmt.Sprintf("package-%d.pkg", n.files)
		f, err := os.Create(filepath.Join(n.root, name))
		must(n.b, err)
		hash := sha256.New()
		_, err = io.CopyN(io.MultiWriter(f, hash), rand.NewChaCha8(digest.Of([]byte(name))), size)
		must(n.b, err)
		must(n.b, f.Close())
		artifacts[i] = api.Artifact{Name: name, URL: n.origin + "/" + name, SHA256: digest.Digest(hash.Sum(nil))}
	}
	return artifacts
}

// cached returns the URL of an artifact in nginx's cache, having put it there.
func (n *nginx) cached(a api.Artifact) string {
	url := n.cache + "/" + a.Name
	for range 10 {
		if ask(n.b, http.MethodGet, url).Get("X-Cache") == "HIT" {
			return url
		}
	}
	n.b.Fatalf("nginx does not cache %s", url)
	return ""
}
