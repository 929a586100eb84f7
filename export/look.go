package export

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/gmail"
)

// maxLooks is the most drafts that one mailbox is asked for by id.
const maxLooks = 50

// missingDraft is what the second look keeps of a draft that was not listed.
type missingDraft struct{ id, threadID, messageID string }

// secondLook asks Gmail for each draft that the last snapshot has and the
// listing lacks. A listing skips drafts when the mailbox changes during it, so
// one that is alive is added to the rows. Of the others, the answer tells
// whether they were sent or discarded.
//
// Nothing that Gmail answers here fails the mailbox: a draft that it says
// nothing useful about is gone, and its fate unknown.
func (m *mailbox) secondLook(ctx context.Context, before, listed *archive.Snapshot) error {
	if before.Ref.Run == "" || m.receipt.Withheld.Total() > 0 {
		return nil // a missing draft may be one of those withheld
	}
	missing, err := m.missing(before, listed)
	if err != nil || len(missing) == 0 {
		return err
	}
	lostBefore := m.gate.usage().lost // calls that fail in the look would fail again
	if len(missing) > maxLooks {
		missing, err = m.listAgain(ctx, missing)
		if err != nil {
			return err
		}
	}
	missing = missing[:min(len(missing), maxLooks)]
	m.receipt.Looks = len(missing)
	var g errgroup.Group
	for _, d := range missing {
		g.Go(func() error { return m.catchPanic(func() error { return m.ask(ctx, d) }) })
	}
	if err := g.Wait(); err != nil {
		return err
	}
	if ctx.Err() == nil {
		return nil
	}
	// The attempt ended during the look. The mailbox is left to the next, unless
	// that would end the same way: then it is stored with what is known.
	if m.attempt.clock.mostOfBudget(time.Since(m.receipt.Started) - lostBefore) {
		return nil
	}
	return ctx.Err()
}

// missing returns the drafts that are gone without a word from Gmail.
func (m *mailbox) missing(before, listed *archive.Snapshot) ([]missingDraft, error) {
	var missing []missingDraft
	for event, err := range archive.Events(before, listed, m.receipt) {
		if err != nil {
			return nil, err
		}
		if event.Fate == draft.Unknown {
			missing = append(missing, missingDraft{id: event.ID, threadID: event.Draft.ThreadID, messageID: event.Draft.MessageID})
		}
	}
	return missing, nil
}

// listAgain keeps the missing drafts that a second listing has, and returns
// the rest. If that listing fails, as far as it got is still of use.
func (m *mailbox) listAgain(ctx context.Context, missing []missingDraft) ([]missingDraft, error) {
	wanted := make(map[string]bool, len(missing))
	for _, d := range missing {
		wanted[d.id] = true
	}
	_, err := m.readDrafts(ctx, func(id string) bool { return wanted[id] })
	if fault.Is(err, fault.OverLimit) {
		return nil, err
	}
	return slices.DeleteFunc(missing, func(d missingDraft) bool { return m.rows.Has(d.id) }), nil
}

// ask gets one missing draft. It fails only if the snapshot has no room for it.
func (m *mailbox) ask(ctx context.Context, d missingDraft) error {
	row, err := m.session.Get(ctx, d.id)
	if gone, ok := errors.AsType[*gmail.GoneError](err); ok {
		m.setFate(d.id, gone.Fate)
	}
	// Under a query, a draft that is alive and not listed no longer matches.
	if err != nil || m.scope.Query != "" {
		return nil //nolint:nilerr // the draft is gone
	}
	row.ThreadID = cmp.Or(row.ThreadID, d.threadID)
	row.MessageID = cmp.Or(row.MessageID, d.messageID)
	return m.keep(row)
}

func (m *mailbox) setFate(id string, fate draft.Fate) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.receipt.SetFate(id, fate)
}
