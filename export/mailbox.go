package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/gmail"
)

// mailbox is one try at one mailbox.
type mailbox struct {
	attempt *attempt
	shared  *shared
	entry   archive.Entry
	gate    *gate
	memory  *lease

	session *gmail.Session // nil until it has a token's source
	last    *lastSnapshot  // nil until it is asked for
	receipt *archive.Receipt

	mu   sync.Mutex // for rows and receipt, while gets are in flight
	rows *archive.RowSet
}

// newMailbox puts a mailbox in line.
func (a *attempt) newMailbox(s *shared, e archive.Entry) *mailbox {
	held := a.job.memory.lease()
	return &mailbox{
		attempt: a, shared: s, entry: e, memory: held,
		gate: &gate{
			mailbox: e.Mailbox, halts: &s.halts, place: s.line.join(e.Capped), pacer: a.job.pacer,
			memory: held, slots: semaphore.NewWeighted(callsAtOnce),
		},
		receipt: &archive.Receipt{Mailbox: e.Mailbox, Scope: a.plan.Scope},
		rows:    archive.NewRowSet(e.Mailbox, a.plan.Scope),
	}
}

// storeError is a failure of the store. No mailbox can do without that, so it
// is the attempt's failure, and not a mailbox's.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

// export tries the mailbox, and notes in state how that went, whatever happens.
// An error is the whole attempt's.
func (m *mailbox) export(ctx context.Context, state *archive.Mailbox) error {
	defer m.memory.close()
	defer m.gate.place.leave() // after any halt, so that nobody slips in before it
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the mailbox stays pending
	}
	defer m.shared.progress.advance(1, 0)
	m.receipt.Started = time.Now().UTC()
	if m.entry.Skipped != "" {
		m.receipt.Outcome = archive.Skipped
		m.receipt.Reason = m.entry.Skipped
		m.stamp()
		state.Take(m.receipt)
		return nil
	}

	var committed bool
	err := m.catchPanic(func() (err error) {
		committed, err = m.snapshot(ctx)
		return err
	})
	_, storeFailed := errors.AsType[storeError](err)
	if storeFailed {
		m.shared.stop(err)
	}
	if committed {
		// If its feed is missing, the receipt stays unrecorded, for repair to find.
		state.Take(m.receipt)
		state.Unrecorded = err == nil
		return err
	}
	if storeFailed {
		state.Take(m.failure(context.Canceled))
		return err
	}
	state.Take(m.failure(err))
	return nil
}

// snapshot gathers every draft of the mailbox, and stores them.
func (m *mailbox) snapshot(ctx context.Context) (committed bool, err error) {
	if m.entry.Deferred && m.attempt.trigger.Task.Since.IsZero() {
		return false, fault.New(fault.TooBig, "it has over %d pages, and is left out so that the day's later runs have calls; "+
			"name it in a request to try it now", m.entry.Pages)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if m.canReuseLast() {
		m.startReadingLast(ctx) // it is sure to be needed
		defer func() {
			cancel()
			<-m.last.read
		}()
	}

	grant, err := m.attempt.job.app.Accounts.Open(ctx, m.entry)
	if err != nil {
		return false, err
	}
	m.gate.client = grant.Share
	if err := m.shared.halts.cause(grant.Share); err != nil {
		return false, err
	}
	m.session = m.attempt.job.app.Gmail.Open(grant, m.gate)
	if err := m.gather(ctx); err != nil {
		return false, err
	}
	m.receipt.Identity = grant.Identity()

	before, after, err := m.beforeAndAfter(ctx)
	if err != nil {
		return false, err
	}
	return m.store(ctx, before, after)
}

// beforeAndAfter returns the last snapshot and the new one. If they differ, it
// first takes the second look.
func (m *mailbox) beforeAndAfter(ctx context.Context) (before, after *archive.Snapshot, err error) {
	after = m.rows.Snapshot(m.attempt.run)
	last := m.entry.Last
	if last.SHA256 == after.Ref.SHA256 && last.Source == after.Ref.Source {
		return &archive.Snapshot{Ref: last}, after, nil // equal snapshots are never read
	}
	before, err = m.readLast(ctx)
	if err != nil {
		return nil, nil, err
	}
	listed := m.rows.Len()
	if err := m.secondLook(ctx, before, after); err != nil {
		return nil, nil, err
	}
	if m.rows.Len() > listed {
		after = m.rows.Snapshot(m.attempt.run)
	}
	return before, after, nil
}

// lastSnapshot is the snapshot to compare with: the zero one if the mailbox has
// none of the same source.
type lastSnapshot struct {
	read     chan struct{} // closed when the rest is set
	snapshot *archive.Snapshot
	err      error
}

func (m *mailbox) startReadingLast(ctx context.Context) {
	ref := m.entry.Last
	if ref.Source != m.receipt.Source {
		ref = archive.Ref{}
	}
	last := &lastSnapshot{read: make(chan struct{})}
	m.last = last
	go func() {
		defer close(last.read)
		last.snapshot, last.err = m.attempt.readSnapshot(ctx, m.entry.Mailbox, ref, m.memory)
	}()
}

// readLast returns the last snapshot, which is read only once.
func (m *mailbox) readLast(ctx context.Context) (*archive.Snapshot, error) {
	if m.last == nil {
		m.startReadingLast(ctx)
	}
	<-m.last.read
	return m.last.snapshot, ofStore(m.last.err)
}

// store commits the snapshot, and then publishes its changes.
func (m *mailbox) store(ctx context.Context, before, after *archive.Snapshot) (committed bool, err error) {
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

// stamp notes in the receipt the time and quota spent.
func (m *mailbox) stamp() {
	used := m.gate.usage()
	m.receipt.Calls = used.calls
	m.receipt.Units = used.units
	m.receipt.Finished = time.Now().UTC()
}

// catchPanic turns a panic in op into the failure of this mailbox alone.
func (m *mailbox) catchPanic(op func() error) (err error) {
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		what := fmt.Sprintf("%T", value) // the value itself might hold a draft
		if e, ok := value.(runtime.Error); ok {
			what = e.Error()
		}
		m.attempt.log(eventPanic).Error("A mailbox panicked.", "mailbox", m.entry.Mailbox, "stack", string(debug.Stack()))
		err = fault.New(fault.Internal, "panic: %s", what)
	}()
	return op()
}
