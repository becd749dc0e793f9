package server

import (
	"context"
	"io"
	"net/http"
	"time"
)

// A client must move each stride of a body, either way, within the service's patience. That is 9 kB/s:
// a slow link may take hours over an installer, but a stalled client cannot keep a connection and a file.
const (
	stride          = 1 << 20
	defaultPatience = 2 * time.Minute
)

// response is the writer that handlers get. It paces the client, and remembers what has been sent.
// A connection that takes no deadlines, as under another program's middleware, goes unpaced.
type response struct {
	http.ResponseWriter
	ctx      context.Context // the request's
	patience time.Duration
	status   int
	begun    bool
}

func (w *response) WriteHeader(status int) {
	w.status = status
	w.allowStride()
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) allowStride() {
	w.begun = true
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience))
}

func (w *response) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		w.allowStride()
		var n int
		n, err = w.ResponseWriter.Write(p[written:min(written+stride, len(p))])
		written += n
	}
	return written, err
}

// ReadFrom keeps the way to sendfile open, which takes a file under at most one [io.LimitedReader].
func (w *response) ReadFrom(r io.Reader) (written int64, err error) {
	whole, ok := r.(*io.LimitedReader)
	if !ok {
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	if whole.N <= smallBody {
		if !w.begun {
			w.allowStride()
		}
		n, err := sendSmall(w.ctx, w.ResponseWriter, whole)
		if err == nil && whole.N > 0 {
			err = io.ErrUnexpectedEOF
		}
		return n, err
	}
	for whole.N > 0 {
		w.allowStride()
		n, err := io.CopyN(w.ResponseWriter, whole.R, min(whole.N, stride))
		written, whole.N = written+n, whole.N-n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Unwrap serves [http.ResponseController].
func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// pacedBody is a request's body, which must keep coming.
type pacedBody struct {
	io.ReadCloser
	control  *http.ResponseController
	patience time.Duration
	left     int // of the current stride
}

// pace returns r with its body paced. The first deadline is set at once, since the server itself
// reads whatever a handler leaves.
func pace(w *response, r *http.Request) *http.Request {
	if r.ContentLength == 0 {
		return r
	}
	body := &pacedBody{ReadCloser: r.Body, control: http.NewResponseController(w.ResponseWriter), patience: w.patience}
	_ = body.control.SetReadDeadline(time.Now().Add(body.patience))
	paced := *r
	paced.Body = body
	return &paced
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.left <= 0 {
		b.left = stride
		_ = b.control.SetReadDeadline(time.Now().Add(b.patience))
	}
	n, err := b.ReadCloser.Read(p)
	b.left -= n
	if err == io.EOF {
		// Past the body, a deadline would end the request's context while its batch runs.
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
