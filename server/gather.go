package server

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

// smallBody is the most that is sent from memory rather than by sendfile. Up to here, one write
// for the headers and the body together costs less than the copy saves.
const smallBody = 64 << 10

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A gatheringListener makes connections that can join the writes of one reply, which net/http sends in pieces of 4 KiB.
type gatheringListener struct{ net.Listener }

func (l gatheringListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &gatheringConn{TCPConn: tcp}, err
	}
	return conn, err
}

// A gatheringConn must speak plain HTTP/1, where only the handler writes.
type gatheringConn struct {
	*net.TCPConn
	gathered *bytes.Buffer // nil unless gathering
}

func (c *gatheringConn) Write(p []byte) (int, error) {
	if c.gathered != nil {
		return c.gathered.Write(p)
	}
	return c.TCPConn.Write(p)
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// sendSmall sends the rest of a reply in one write, if its connection allows.
func sendSmall(ctx context.Context, w http.ResponseWriter, body io.Reader) (int64, error) {
	conn, ok := ctx.Value(connKey{}).(*gatheringConn)
	if !ok {
		return io.Copy(w, body)
	}
	read, gathered := buffers.Get().(*bytes.Buffer), buffers.Get().(*bytes.Buffer)
	defer buffers.Put(read)
	defer buffers.Put(gathered)
	read.Reset()
	gathered.Reset()
	if _, err := read.ReadFrom(body); err != nil {
		return 0, err
	}
	conn.gathered = gathered
	defer func() { conn.gathered = nil }() // before the buffer can pass to another connection
	n, err := read.WriteTo(w)
	if err = cmp.Or(err, http.NewResponseController(w).Flush()); err == nil {
		_, err = conn.TCPConn.Write(gathered.Bytes())
	}
	if err != nil {
		// net/http takes the reply for sent, and would begin the next in the middle of it.
		_ = conn.Close()
		return 0, err
	}
	return n, nil
}
