package export

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/gmail"
)

// mailbox is one try at one mailbox.
type mailbox struct {
	attempt *attempt
	common  *common
	entry   archive.Entry
	scope   draft.Scope
	gate    *gate
	memory  *lease

	tokens  gmail.Tokens   // nil until its credentials are read
	session *gmail.Session // likewise
	last    *lastSnapshot  // nil until it is asked for
	receipt *archive.Receipt

	mu   sync.Mutex // for rows and receipt, while gets are in flight
	rows *archive.RowSet
}

// newMailbox puts a mailbox in line.
func (a *attempt) newMailbox(c *common, e archive.Entry) *mailbox {
	held := a.job.memory.lease()
	return &mailbox{
		attempt: a, common: c, entry: e, scope: a.plan.Scope, memory: held,
		gate: &gate{
			mailbox: e.Mailbox, halts: &c.halts, place: c.line.join(e.Capped), pacer: a.job.pacer,
			memory: held, slots: semaphore.NewWeighted(callsAtOnce),
		},
		receipt: &archive.Receipt{Mailbox: e.Mailbox, Scope: a.plan.Scope},
		rows:    archive.NewRowSet(e.Mailbox, a.plan.Scope),
	}
}

// export tries the mailbox, and notes in state how that went, whatever happens.
// An error is the whole attempt's.
func (m *mailbox) export(ctx context.Context, state *archive.Mailbox) error {
	defer m.memory.close()
	defer m.gate.place.leave() // after any halt, so that nobody slips in before it
	if ctx.Err() != nil {
		return nil // the mailbox stays pending
	}
	defer m.common.progress.advance(1, 0)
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
		committed, err = m.readAndCommit(ctx)
		return err
	})
	_, storeFailed := errors.AsType[storeError](err)
	if storeFailed {
		m.common.stop(err)
	}
	switch {
	case committed && err == nil:
		state.Take(m.receipt)
		return nil
	case committed:
		// Its feed is missing. So its receipt must not be recorded, and the attempt
		// fails, for the next one to repair it.
		state.Outcome = archive.Exported
		state.Receipt = m.receipt
		return err
	case storeFailed:
		state.Take(m.failure(context.Canceled, state.Receipt)) // pending: the failure is not its own
		return err
	}
	state.Take(m.failure(err, state.Receipt))
	return nil
}

// readAndCommit reads every draft of the mailbox, and stores them.
func (m *mailbox) readAndCommit(ctx context.Context) (committed bool, err error) {
	if m.entry.Deferred && m.attempt.continued.IsZero() {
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
	m.gate.client = grant.Client
	if err := m.common.halts.cause(grant.Client); err != nil {
		return false, err
	}
	m.tokens = grant
	m.session = m.attempt.job.app.Gmail.Open(grant, m.gate)
	found, err := m.readDrafts(ctx, func(string) bool { return true })
	m.receipt.Pages = found.pages
	m.receipt.Withheld = found.withheld
	if err != nil {
		return false, err
	}
	m.receipt.Identity = grant.Identity()

	before, after, err := m.beforeAndAfter(ctx)
	if err != nil {
		return false, err
	}
	return m.commit(ctx, before, after)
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
