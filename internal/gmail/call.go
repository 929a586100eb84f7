package gmail

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

// Parallel is the most calls in flight for one mailbox.
const Parallel = 8

// request is one call to either source.
type request struct {
	name   string // for messages
	method string
	url    string
	header http.Header
	body   []byte
	cost   Cost
	// resumed is set when the call follows a page that was served.
	resumed bool
	// page is set when the caller will hold what was decoded until the next page.
	page bool
	// decode reads a whole reply. It returns a *refusal for an error that
	// Google reported, and errMalformed for what is not JSON.
	decode func(status int, body []byte) error
}

// call sends r until it succeeds or cannot.
func (s *Session) call(ctx context.Context, r request) error {
	var tokenErr error // has had its own retries
	err := retry.Do(ctx, func() error {
		for refused := ""; ; {
			var access string
			if access, tokenErr = s.tokens.Token(ctx, refused); tokenErr != nil {
				return nil //nolint:nilerr // ends the retrying; returned below
			}
			err := s.send(ctx, r, access)
			no, ok := errors.AsType[*refusal](err)
			if !ok {
				return err
			}
			if no.unauthenticated() && refused == "" {
				refused = access
				continue
			}
			return s.explain(r, no, access)
		}
	})
	if tokenErr != nil {
		return tokenErr
	}
	return err
}

// send makes one try, when quota allows.
func (s *Session) send(ctx context.Context, r request, access string) (err error) {
	if r.page && s.lastPage != nil {
		s.lastPage.release()
	}
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer func() { s.releaseSlot(err) }()
	replied, err := s.admit(ctx, r.cost.Units)
	if err != nil {
		return err
	}
	defer replied()
	start := time.Now()
	err = s.roundTrip(ctx, r, access)
	used := Usage{Calls: 1, Units: r.cost.Units}
	if err != nil {
		used.Lost = time.Since(start)
	}
	s.spend(used)
	return err
}

// releaseSlot keeps the slot for good if Google found the calls in flight too
// many. Its threshold is not published, so it is found by stepping down.
func (s *Session) releaseSlot(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if no, ok := errors.AsType[*refusal](err); ok && no.says("too many concurrent") && s.retired < Parallel-1 {
		s.retired++
		return
	}
	s.slots.Release(1)
}

func (s *Session) roundTrip(ctx context.Context, r request, access string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	req.Header = r.header.Clone()
	req.Header.Set("Authorization", "Bearer "+access)
	resp, err := s.client.HTTP.Do(req)
	if err != nil {
		return retry.Network(r.name, err)
	}
	defer resp.Body.Close()

	body := &meteredReader{ctx: ctx, source: resp.Body, lease: s.Memory}
	if r.page {
		s.lastPage = body
	} else {
		defer body.release()
	}
	message, err := readMessage(resp.Header.Get("Content-Type"), body, stop)
	if errors.Is(err, errTooLarge) {
		return fault.New(fault.OverLimit, "%s: the reply is over %d MiB", r.name, MaxReply>>20)
	} else if err != nil {
		return retry.Network(r.name, err)
	}
	switch err := r.decode(resp.StatusCode, message); {
	case errors.Is(err, errMalformed):
		return fault.New(fault.Unavailable, "%s: the reply is cut short, or is not JSON", r.name)
	case fault.Is(err, fault.BadReply):
		return fault.New(fault.BadReply, "%s: %v", r.name, err)
	default:
		return err
	}
}

// explain turns Google's refusal into a failure that keeps its text.
func (s *Session) explain(r request, no *refusal, access string) error {
	code := no.classify(s.client.Source, r.resumed)
	text := hideTerms(fault.Quote(no.text, access, s.client.Query), s.client.Query)
	return fault.New(code, "%s: %s", r.name, fault.Refusal(no.status, text))
}
