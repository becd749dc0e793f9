package fetch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
)

// download is one call of Fetch: what its attempts hand on to each other.
type download struct {
	fetcher  *Fetcher
	req      Request
	transfer *transfer // nil until a 200 arrives

	advanced     bool  // the last attempt brought bytes that no earlier one had
	furthest     int64 // the most bytes that any transfer has held
	unframedSize int64 // where the last body of no stated length ended, or -1
	location     URL   // that answered last
	startedOver  bool  // a spliced transfer has already mismatched
	oneStream    bool  // pieces have come to nothing once, so the file is not split again
}

// attempt makes one try, starting from the URL asked for.
func (d *download) attempt(ctx context.Context) (Result, error) {
	d.advanced = false
	unchanged, err := d.receive(ctx)
	if err != nil {
		return Result{}, err
	}
	if unchanged {
		return Result{Validators: d.req.Validators, Location: d.location}, nil
	}
	t := d.transfer
	d.transfer = nil
	if err := d.confirmEnd(t); err != nil {
		t.file.abandon()
		return Result{}, err
	}
	file, err := d.accept(ctx, t)
	if e, ok := errors.AsType[*Error](err); ok && e.Kind == Mismatch && t.spliced && !d.startedOver {
		// The pieces may be of different files, so the mismatch may be of our own making.
		d.startedOver, d.oneStream = true, true
		return d.attempt(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{File: file, Filename: t.filename, Validators: t.validators, Location: d.location}
	if d.req.WeakValidators && t.weakETag != "" {
		result.Validators.ETag = t.weakETag
	}
	return result, nil
}

// receive completes d.transfer, by resuming it or else anew, unless the origin says that nothing has changed.
func (d *download) receive(ctx context.Context) (unchanged bool, err error) {
	if d.transfer.resumable(d.pinned()) {
		if settled, err := d.resume(ctx); settled {
			return false, err
		}
	}
	d.dropTransfer()
	resp, final, err := d.follow(ctx, d.req.Validators.conditions())
	if err != nil {
		return false, err
	}
	defer discard(resp)

	switch {
	case resp.StatusCode == http.StatusOK:
		return false, d.begin(ctx, resp, final)
	case resp.StatusCode != http.StatusNotModified || d.req.Validators == Validators{}:
		return false, afterRedirect(responseError(resp), d.req.URL, final)
	case d.req.Validators.contradictedBy(resp.Header):
		discard(resp) // Or it would hold the host's turn against the next request.
		d.req.Validators = Validators{}
		return d.receive(ctx)
	default:
		return true, nil
	}
}

// resume asks for what d.transfer lacks next. If the answer is of no use, settled is false and the file must start anew.
func (d *download) resume(ctx context.Context) (settled bool, err error) {
	t := d.transfer
	resp, final, err := d.follow(ctx, t.rest())
	if err != nil {
		return true, err
	}
	defer discard(resp)

	switch resp.StatusCode {
	case http.StatusOK:
		return true, d.begin(ctx, resp, final)
	case http.StatusPartialContent:
		total, fits := t.continuedBy(resp, final, d.pinned())
		if !fits {
			return false, nil
		}
		if t.total < 0 { // Otherwise it is the same, and parts may be reading it.
			t.total = total
		}
		t.spliced, t.unframed = true, false
		return true, d.fill(ctx, resp, final)
	}
	// Origins refuse a range with all kinds of status; a plain request will tell.
	failure := responseError(resp)
	return failure.Retryable, afterRedirect(failure, d.req.URL, final)
}

// begin starts the file and the hash anew from a 200.
func (d *download) begin(ctx context.Context, resp *http.Response, final URL) error {
	d.dropTransfer()
	file, err := d.fetcher.spool.create()
	if err != nil {
		return err
	}
	d.transfer = newTransfer(file, resp, d.req.URL, final)
	return d.fill(ctx, resp, final)
}

// fill completes d.transfer from resp, and from any parts that take over from it.
func (d *download) fill(ctx context.Context, resp *http.Response, final URL) error {
	t := d.transfer
	before := t.file.Size
	err := t.file.fill(&meter{r: d.lead(ctx, resp.Body), done: before, total: t.total, report: d.report}, t.total)
	if errors.Is(err, errMetPart) {
		_ = resp.Body.Close() // At once, to stop the origin sending and to free the turn.
		err = d.join(ctx)
	} else {
		err = d.blame(err, final)
	}
	d.advanced = t.file.Size > d.furthest || t.spliced && t.file.Size > before
	d.furthest = max(d.furthest, t.file.Size)
	return err
}

// blame names the host in a failure to read its reply, and leaves our own failures as they are.
func (d *download) blame(err error, final URL) error {
	if _, ours := errors.AsType[*Error](err); err == nil || ours {
		return err
	}
	return afterRedirect(err, d.req.URL, final)
}

// report tells the caller of the bytes that precede the parts, and of those in them.
func (d *download) report(before, total int64) {
	if d.req.Progress != nil {
		d.req.Progress(before+d.transfer.split.ahead(), total)
	}
}

// confirmEnd doubts a body that only the connection's closing ended, since a cut looks just the same.
// The hash can vouch for it; failing that, two transfers in a row must end at the same length.
func (d *download) confirmEnd(t *transfer) error {
	if !t.unframed || t.file.Digest == d.req.Digest || t.file.Size == d.unframedSize {
		return nil
	}
	d.unframedSize = t.file.Size
	return &Error{Kind: Origin, Retryable: true, Err: errors.New(
		"the origin states no length and ends the file at a different point each time, so it may be cut off")}
}

func (d *download) follow(ctx context.Context, conditions http.Header) (resp *http.Response, final URL, err error) {
	resp, d.location, err = d.fetcher.follow(ctx, d.req.URL, d.req.Spender, d.header(conditions))
	return resp, d.location, err
}

func (d *download) header(conditions http.Header) http.Header {
	header := http.Header{"Accept": {cmp.Or(d.req.Accept, "*/*")}}
	maps.Copy(header, conditions)
	return header
}

func (d *download) pinned() bool { return !d.req.Digest.IsZero() }

func (d *download) dropTransfer() {
	if t := d.transfer; t != nil {
		d.oneStream = d.oneStream || t.spliced || len(t.split.parts) > 0
		t.split.stop()
		t.file.abandon()
		d.transfer = nil
	}
}
