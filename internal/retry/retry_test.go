package retry

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"example.com/draftsnap/internal/fault"
)

func TestHowOftenAFailureIsTried(t *testing.T) {
	for name, test := range map[string]struct {
		err   error
		tries int
	}{
		"success":        {nil, 1},
		"unclassified":   {errors.New("bug"), 1},
		"permanent":      {fault.New(fault.TokenRevoked, ""), 1},
		"next attempt":   {fault.New(fault.BadReply, ""), 1},
		"passing":        {fault.New(fault.Unavailable, ""), 5},
		"rate limit":     {fault.New(fault.RateLimited, ""), 8},
		"an hour's wait": {&fault.Error{Code: fault.RateLimited, RetryAfter: time.Hour}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := Do(t.Context(), func() error {
				tries++
				return test.err
			})
			if tries != test.tries || !errors.Is(err, test.err) {
				t.Errorf("%s: %d tries and %v, want %d", name, tries, err, test.tries)
			}
		})
	}
}

func TestAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"": 0, "90": 90 * time.Second, "-1": 0, "soon": 0, date(time.Hour): time.Hour, date(-time.Hour): 0,
		} {
			if got := After(http.Header{"Retry-After": {value}}); got != want {
				t.Errorf("%q: got %v, want %v", value, got, want)
			}
		}
	})
}
