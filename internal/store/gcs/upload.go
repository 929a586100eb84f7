package gcs

import (
	"bytes"
	"io"
	"net/http"
)

// maxSized is the largest upload that is worth copying to learn its length.
const maxSized = 128 << 10

// sizedUploads gives a small upload its length, which the library leaves out.
// Without one, HTTP/2 takes a buffer of up to 512 KiB for each upload in flight.
type sizedUploads struct{ next http.RoundTripper }

func (t sizedUploads) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil || r.ContentLength > 0 {
		return t.next.RoundTrip(r)
	}
	head, err := io.ReadAll(io.LimitReader(r.Body, maxSized))
	if err != nil {
		_ = r.Body.Close()
		return nil, err
	}
	sized := r.WithContext(r.Context())
	sized.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), r.Body), r.Body}
	if len(head) < maxSized {
		sized.ContentLength = int64(len(head))
	}
	return t.next.RoundTrip(sized)
}
