package retry

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/api/googleapi"

	"example.com/draftsnap/internal/fault"
)

// Cloud makes a call with one of Google Cloud's client libraries, and retries
// it. A refusal gets the code refused. op may return a failure of its own, or
// fs.ErrNotExist; these are passed on as they are.
func Cloud(ctx context.Context, refused fault.Code, doing string, op func(context.Context) error) error {
	return Do(ctx, func() error {
		ctx, abandon := context.WithCancel(ctx) // ends whatever a failed try left open
		defer abandon()
		return classify(op(ctx), refused, doing)
	})
}

func classify(err error, refused fault.Code, doing string) error {
	if failure, ok := errors.AsType[*fault.Error](err); ok {
		return failure
	}
	if err == nil || err == fs.ErrNotExist { //nolint:errorlint // a wrapped one is a library's own missing file
		return err
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return Network(doing, err)
	}
	code := refused
	switch {
	case reply.Code == http.StatusTooManyRequests, rateReason(reply):
		code = fault.RateLimited
	case Transient(reply.Code):
		code = fault.Unavailable
	}
	failure := fault.New(code, "%s: %s", doing, fault.Refusal(reply.Code, fault.Quote(reply.Message)))
	failure.Status = reply.Code
	failure.RetryAfter = After(reply.Header)
	return failure
}

// rateReason reports whether a 403 is a rate limit, as the Directory's are.
func rateReason(reply *googleapi.Error) bool {
	if len(reply.Errors) == 0 {
		return false
	}
	reason := strings.ToLower(reply.Errors[0].Reason)
	return strings.HasSuffix(reason, "ratelimitexceeded") || reason == "quotaexceeded"
}

// Transient reports whether an HTTP status is the server's own passing fault.
func Transient(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout
}

// Network classifies the error of a call that got no whole reply.
func Network(doing string, err error) *fault.Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return Network(doing, withURL.Err) // the URL may hold the query
	}
	// What a library puts in quotes is a piece of the reply.
	text, _, _ := strings.Cut(err.Error(), `"`)
	return fault.New(fault.Unavailable, "%s: %s", doing, fault.Quote(text))
}
