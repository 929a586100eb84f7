package retry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// maxSilence is how long a call may go without sending or receiving a byte.
	maxSilence = 30 * time.Second
	// A reply that trickles, such as a stream of keep-alives, may be waited for
	// this long, and longer by what its bytes would take on the slowest link.
	maxTrickle  = 5 * time.Minute
	slowestLink = 128 << 10 // bytes a second
)

var errStalled = errors.New("timed out")

// Timeouts returns a transport that ends every call which stalls. Only time
// spent waiting for the server counts, so a caller may read at its own pace.
func Timeouts(next http.RoundTripper) http.RoundTripper { return timeouts{next} }

type timeouts struct{ next http.RoundTripper }

func (t timeouts) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	silence := time.AfterFunc(maxSilence, func() { cancel(errStalled) })
	defer silence.Stop()
	r = r.WithContext(ctx)
	answered := make(chan struct{})
	defer close(answered)
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = &upload{ReadCloser: r.Body, silence: silence, answered: answered}
	}
	resp, err := t.next.RoundTrip(r)
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}
	resp.Body = &download{body: resp.Body, silence: silence, cancel: cancel, left: maxTrickle}
	return resp, nil
}

// upload is a request's body. The server's taking of it is a sign of life.
type upload struct {
	io.ReadCloser
	silence  *time.Timer
	answered <-chan struct{}
}

func (u *upload) Read(p []byte) (int, error) {
	select {
	case <-u.answered: // the timer is the download's now
	default:
		u.silence.Reset(maxSilence)
	}
	return u.ReadCloser.Read(p)
}

// download is a reply's body. Its timer runs only during a read.
type download struct {
	body    io.ReadCloser
	silence *time.Timer
	cancel  context.CancelCauseFunc
	left    time.Duration // of maxTrickle
}

func (d *download) Read(p []byte) (int, error) {
	start := time.Now()
	d.silence.Reset(min(maxSilence, d.left))
	n, err := d.body.Read(p)
	inTime := d.silence.Stop()
	d.left += time.Duration(n)*time.Second/slowestLink - time.Since(start)
	if err != nil && !errors.Is(err, io.EOF) && !inTime {
		return n, errStalled
	}
	return n, err
}

func (d *download) Close() error {
	defer d.cancel(nil)
	return d.body.Close()
}
