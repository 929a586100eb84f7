package gmail

import (
	"context"
	"time"

	"example.com/draftsnap/internal/draft"
)

// admit waits for all that a call needs: the mailbox's turn, and quota. The
// caller reports the reply by calling replied.
func (s *Session) admit(ctx context.Context, units int) (replied func(), err error) {
	start := time.Now()
	err = s.awaitTurn(ctx)
	s.spend(Usage{Lost: time.Since(start)})
	if err != nil {
		return nil, err
	}
	replied, shared, err := s.client.Pacer.take(ctx, s.mailbox, units)
	s.spend(Usage{Lost: shared})
	if err == nil && s.gate != nil {
		if err = s.gate.Err(); err != nil { // it closed during the wait for quota
			replied()
		}
	}
	return replied, err
}

// awaitTurn waits for other mailboxes, unless they may be waiting for this
// one's memory.
func (s *Session) awaitTurn(ctx context.Context) error {
	if s.Memory.Overdrawn() {
		return nil
	}
	if p := s.client.Pacer; p.lanes != nil && s.client.Source == draft.MCP && !s.inLane && s.Usage().Calls >= p.laneAfter {
		if err := p.lanes.Acquire(ctx, 1); err != nil {
			return err
		}
		s.inLane = true
	}
	if s.gate == nil {
		return nil
	}
	return s.gate.Wait(ctx)
}
