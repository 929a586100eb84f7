package export

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

// commit stores the snapshot, and then publishes its changes.
func (m *mailbox) commit(ctx context.Context, before, after *archive.Snapshot) (committed bool, err error) {
	a := m.attempt
	m.gate.place.awaitStore()
	m.rows = nil // after has their lines, and the rest can be freed
	ctx, stop := a.clock.saving(ctx, forSnapshots)
	defer stop()
	done, err := a.job.memory.startStoring(ctx, after.Ref.Bytes)
	if err != nil {
		return false, err
	}
	done = sync.OnceFunc(done)
	defer done()
	changes, err := a.compare(a.plan, before, after, m.receipt, m.memory)
	if err != nil {
		return false, err
	}
	m.stamp()
	err = patiently(ctx, func() error { return a.archive.Commit(ctx, after, m.receipt) })
	if errors.Is(err, fs.ErrExist) {
		done() // what follows may wait for memory
		return m.adoptStored(ctx)
	}
	if err != nil {
		return false, ofStore(err)
	}
	m.gate.place.leave()
	m.logWithheld()
	return true, ofStore(a.publish(ctx, a.run, m.entry.Mailbox, changes))
}

// adoptStored takes the snapshot that won for the mailbox's own. The winner is
// an overlapping attempt, or a write of this one whose reply was lost.
func (m *mailbox) adoptStored(ctx context.Context) (committed bool, err error) {
	a := m.attempt
	m.gate.place.leave()
	winner, err := a.archive.CarriedReceipt(ctx, a.run, m.entry.Mailbox)
	if err != nil {
		return false, ofStore(err)
	}
	m.receipt = winner
	m.logWithheld()
	return true, ofStore(a.restoreFeed(ctx, a.plan, winner, m.memory))
}

// storePatience is how long a store that is down is waited for, with a
// mailbox's drafts in hand. Listing them again would cost quota.
const storePatience = 10 * time.Minute

func patiently(ctx context.Context, storeCall func() error) error {
	return retry.For(ctx, storePatience, storeCall)
}

// storeError is a failure of the store. No mailbox can do without that, so it
// is the attempt's failure, and not a mailbox's.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

// ofStore marks the error of a call to the store, unless that only says that
// one object is damaged, or that time is up.
func ofStore(err error) error {
	if err == nil || fault.Cut(err) || archive.Unreadable(err) {
		return err
	}
	return storeError{err}
}

func (m *mailbox) logWithheld() {
	withheld := m.receipt.Withheld
	if withheld.Total() > 0 {
		m.attempt.log(eventWithheld).Warn("Google withheld drafts.", "mailbox", m.entry.Mailbox, "withheld", withheld.Total(), "reasons", withheld)
	}
}
