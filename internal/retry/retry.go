// Package retry decides how long a call may take, and when it is made again.
package retry

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v6"

	"example.com/draftsnap/internal/fault"
)

// Google asks for a back-off of 1 s, doubling to 64 s.
const (
	firstWait   = time.Second
	longestWait = 64 * time.Second
	jitter      = 0.2
)

// Failed calls spend quota too, so there are few tries. A rate limit gets
// enough of them to outlast its minute.
const (
	maxTries     = 5
	maxRateTries = 8
)

// Do runs op until it succeeds, fails in a way that waiting does not cure, or
// has used its tries. If ctx ends first, the error is ctx's.
func Do(ctx context.Context, op func() error) error {
	return while(ctx, op, func(failure *fault.Error, tries int) bool {
		if failure.Code == fault.RateLimited {
			return tries < maxRateTries
		}
		return tries < maxTries
	})
}

// For is Do with a time in place of a number of tries. It is for work that
// would be dear to do again.
func For(ctx context.Context, patience time.Duration, op func() error) error {
	start := time.Now()
	return while(ctx, op, func(*fault.Error, int) bool { return time.Since(start) < patience })
}

// while retries a passing failure for as long as worthIt says. A server's own
// wait is obeyed. If that is longer than any back-off, the failure is returned
// for a later attempt to deal with.
func while(ctx context.Context, op func() error, worthIt func(failure *fault.Error, tries int) bool) error {
	waits := backoff.ExponentialBackOff{InitialInterval: firstWait, Multiplier: 2, MaxInterval: longestWait, RandomizationFactor: jitter}
	for tries := 1; ; tries++ {
		err := op()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		failure, classified := errors.AsType[*fault.Error](err)
		if !classified || !failure.Code.Passing() || failure.RetryAfter > longestWait || !worthIt(failure, tries) {
			return err
		}
		select {
		case <-time.After(max(waits.NextBackOff(), failure.RetryAfter)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// After returns the wait that a reply asks for in its header Retry-After, or 0.
func After(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err == nil {
		return time.Duration(seconds) * time.Second
	}
	at, err := http.ParseTime(value)
	if err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
