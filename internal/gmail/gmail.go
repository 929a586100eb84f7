// Package gmail reads drafts from Google, through the MCP tool list_drafts or
// the REST API. Each call is paced, watched, bounded, classified and retried.
package gmail

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/memory"
)

// Client holds what all mailboxes share.
type Client struct {
	draft.Scope
	// HTTP adds no credentials and follows no redirects.
	HTTP   *http.Client
	Pacer  *Pacer
	Memory *memory.Pool
}

// Tokens gives a mailbox's access token: a new one, if it last gave refused.
type Tokens interface {
	Token(ctx context.Context, refused string) (string, error)
}

// Gate decides when a mailbox may call.
type Gate interface {
	// Wait returns when it is the mailbox's turn, or why it will not be.
	Wait(ctx context.Context) error
	// Err returns why no more calls may be made, or nil.
	Err() error
}

// Page is one reply of a listing.
type Page struct {
	// Drafts from source rest have only their ids; Get gives the rest.
	Drafts   []draft.Row
	Withheld draft.Withheld
	// Next is empty on the last page, and only there.
	Next string
}

// Usage is what a session has spent.
type Usage struct {
	Calls, Units int
	// Lost is the time that went to failed calls and to waiting for other
	// mailboxes, rather than to this one's length.
	Lost time.Duration
}

// Session reads one mailbox. Get may be called concurrently.
type Session struct {
	// Memory holds the replies being read. The caller adds what it keeps.
	Memory *memory.Lease

	client   *Client
	mailbox  string
	tokens   Tokens
	gate     Gate
	pageSize int
	inLane   bool
	lastPage *meteredReader      // its memory is held until the next is asked for
	slots    *semaphore.Weighted // for calls in flight

	mu      sync.Mutex
	usage   Usage
	retired int // slots taken away because Google found them too many
}

// Open starts a session, which must be closed. gate may be nil.
func (c *Client) Open(mailbox string, tokens Tokens, gate Gate) *Session {
	return &Session{
		Memory: c.Memory.Lease(), client: c, mailbox: mailbox, tokens: tokens, gate: gate,
		pageSize: MCPPageSize, slots: semaphore.NewWeighted(Parallel),
	}
}

// Close gives back what the session held.
func (s *Session) Close() {
	s.Memory.Close()
	if s.inLane {
		s.client.Pacer.lanes.Release(1)
	}
}

// Page returns the page with the given token, or the first for "".
func (s *Session) Page(ctx context.Context, token string) (Page, error) {
	if s.client.Source == draft.REST {
		return s.list(ctx, token)
	}
	return s.listDrafts(ctx, token)
}

// GoneError is Gmail's word that a draft is no longer one.
type GoneError struct{ Fate draft.Fate }

func (*GoneError) Error() string { return "the draft is gone" }

// Get asks for one draft by its id. If it is gone, the error is a *GoneError.
func (s *Session) Get(ctx context.Context, id string) (draft.Row, error) {
	if s.client.Source == draft.REST {
		return s.get(ctx, id, nil)
	}
	return s.getDraft(ctx, id)
}

// Usage returns what the session has spent so far.
func (s *Session) Usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Usage{s.usage.Calls, s.usage.Units, s.usage.Lost + s.Memory.Waited()}
}

func (s *Session) spend(u Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage = Usage{s.usage.Calls + u.Calls, s.usage.Units + u.Units, s.usage.Lost + u.Lost}
}
