package export

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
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
	start := time.Now()
	untilNow := m.gate.usage()
	err = m.lookFor(ctx, missing)
	// If the attempt ends during the look, the mailbox is left to the next, unless
	// that would end the same way: then it is stored with what is known. Failed
	// gets count towards that, since they may always fail.
	queued := m.gate.usage().queued - untilNow.queued
	looking := time.Since(start) - queued
	if fault.Cut(err) && m.attempt.clock.mostOfBudget(untilNow.needed+looking) {
		return nil
	}
	return err
}

func (m *mailbox) lookFor(ctx context.Context, missing []missingDraft) (err error) {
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
	return g.Wait()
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
	if fault.Cut(err) || fault.Is(err, fault.OverLimit) {
		return nil, err
	}
	return slices.DeleteFunc(missing, func(d missingDraft) bool { return m.rows.Has(d.id) }), nil
}

// ask gets one missing draft, and keeps it if it is alive.
func (m *mailbox) ask(ctx context.Context, d missingDraft) error {
	failed := &m.common.failedLooks
	session := m.attempt.job.app.Gmail.Open(m.tokens, &lookGate{Gate: m.gate, failed: failed})
	row, err := session.Get(ctx, d.id)
	gone, isGone := errors.AsType[*gmail.GoneError](err)
	switch {
	case fault.Cut(err):
		return err
	case err != nil && !isGone:
		failed.Add(1)
		return nil
	}
	failed.Store(0)
	switch {
	case isGone:
		m.setFate(d.id, gone.Fate)
		return nil
	case m.scope.Query != "":
		return nil // it is alive and not listed, so it no longer matches
	}
	row.ThreadID = cmp.Or(row.ThreadID, d.threadID)
	row.MessageID = cmp.Or(row.MessageID, d.messageID)
	return m.keep(row)
}

// maxFailedLooks in a row mean that the get does not work. Its retries would
// then only spend the calls that snapshots need.
const maxFailedLooks = 3

var errNoRetry = errors.New("the get is not worth retrying")

// lookGate is the mailbox's gate for one get. While gets do not work, it admits
// only the first try.
type lookGate struct {
	gmail.Gate
	failed *atomic.Int32
	tried  bool
}

func (g *lookGate) Admit(ctx context.Context, cost gmail.Cost) (done func(error), err error) {
	if g.tried && g.failed.Load() >= maxFailedLooks {
		return nil, errNoRetry
	}
	g.tried = true
	return g.Gate.Admit(ctx, cost)
}

func (m *mailbox) setFate(id string, fate draft.Fate) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.receipt.SetFate(id, fate)
}
