package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/helmhome"
)

// A relay serves the mirrors to helm on loopback, so that helm needs no token, and a service in this process no port.
// Its paths begin with a secret, since the machine's other users can reach it too.
type relay struct {
	client *api.Client
	server *http.Server
	origin string // http://host:port
	prefix string // /secret/

	mu       sync.Mutex
	failures []string
}

func startRelay(ctx context.Context, c *api.Client) (*relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen for helm: %w", err)
	}
	r := &relay{client: c, origin: "http://" + listener.Addr().String(), prefix: "/" + rand.Text() + "/"}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }() // It ends with close.
	return r, nil
}

// close stops the relay, and returns why downloads failed: helm shows no more than their status.
func (r *relay) close() []string {
	_ = r.server.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(r.failures)))
}

// index returns a mirror's index, with its charts at the relay.
func (r *relay) index(ctx context.Context, repoID string) ([]byte, error) {
	var index bytes.Buffer
	if _, err := r.client.Mirror(ctx, repoID, "index.yaml", &index); err != nil {
		return nil, err
	}
	return helmhome.Rebase(index.Bytes(), r.origin+r.prefix+repoID+"/")
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	rest, ok := strings.CutPrefix(req.URL.EscapedPath(), r.prefix)
	repoID, path, _ := strings.Cut(rest, "/")
	if !ok || req.Method != http.MethodGet || !strings.HasPrefix(path, "charts/") {
		http.NotFound(w, req)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	sent, err := r.client.Mirror(req.Context(), repoID, path, w)
	if err == nil {
		return
	}
	status := http.StatusBadGateway
	if p, ok := errors.AsType[*api.Problem](err); ok && p.Code == api.CodeNotFound {
		status = http.StatusNotFound
	}
	if status != http.StatusNotFound || !strings.HasSuffix(path, ".prov") { // Most charts have no provenance file.
		r.mu.Lock()
		r.failures = append(r.failures, path+": "+err.Error())
		r.mu.Unlock()
	}
	if sent > 0 {
		panic(http.ErrAbortHandler) // Half a chart must not pass for a whole one.
	}
	http.Error(w, err.Error(), status)
}
