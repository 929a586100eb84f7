package export

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/gmail"
)

// mailbox is one try at one mailbox.
type mailbox struct {
	*worker
	entry   archive.Entry
	receipt archive.Receipt
	rows    *archive.RowSet
	turn    *turn          // nil until the mailbox is opened
	session *gmail.Session // nil until it may call
}

// export tries one mailbox, and says how that went whatever happens.
func (w *worker) export(ctx context.Context, rank int, e archive.Entry) *archive.Receipt {
	m := &mailbox{worker: w, entry: e, rows: archive.NewRowSet(e.Mailbox, w.Settings.View)}
	m.receipt = archive.Receipt{Mailbox: e.Mailbox, Scope: w.Settings.Scope, Started: time.Now().UTC()}
	if e.Skipped != "" {
		m.receipt.Outcome, m.receipt.Reason = archive.Skipped, e.Skipped
		return new(m.stamped())
	}
	var stored *archive.Receipt
	err := m.guard(func() (err error) {
		stored, err = m.snapshot(ctx, rank)
		return err
	})
	if err != nil {
		stored = m.fail(err)
	} else if n := stored.Withheld.Total(); n > 0 {
		w.log(eventWithheld).Warn("Google withheld drafts.", "mailbox", e.Mailbox, "withheld", n, "reasons", stored.Withheld)
	}
	return stored
}

// snapshot gathers every draft of the mailbox, and commits them.
func (m *mailbox) snapshot(ctx context.Context, rank int) (*archive.Receipt, error) {
	if m.resting() {
		return nil, fault.New(fault.TooBig, "it has over %d pages, too many for the daily cap; it is tried again from %s, or when named in a request",
			m.entry.Pages, m.entry.Tried.Add(restPeriod).Format(time.DateOnly))
	}
	grant, err := m.Accounts.Open(ctx, m.entry)
	if err != nil {
		return nil, err
	}
	m.turn = m.shares.join(grant.Share, rank, m.entry.History)
	if err := m.turn.Err(); err != nil {
		return nil, err
	}
	m.session = m.Gmail.Open(m.entry.Mailbox, grant, m.turn)
	defer m.session.Close()

	gather := m.listAll
	if m.Settings.Source == draft.REST {
		gather = m.fetchChanged
	}
	if err := gather(ctx); err != nil {
		return nil, err
	}
	m.turn.leave(true)
	m.receipt.Identity = grant.Identity()
	return m.Archive.Commit(m.saving, m.plan.Run, m.stamped(), m.rows)
}

// stamped returns the receipt with the time and quota spent so far.
func (m *mailbox) stamped() archive.Receipt {
	r := m.receipt
	r.Finished = time.Now().UTC()
	if m.session != nil {
		used := m.session.Usage()
		r.Calls, r.Units = used.Calls, used.Units
	}
	return r
}

// fail returns the receipt of a mailbox that has no snapshot, and logs it.
func (m *mailbox) fail(err error) *archive.Receipt {
	r := m.stamped()
	r.Withheld = nil
	news := true
	if fault.From(err).Code.Shared() && m.turn != nil {
		// A queued run reports it once, at its end.
		news = m.turn.halt(err) && !m.trigger.IsTask()
		err = m.turn.Err()
	}
	if m.turn != nil {
		m.turn.leave(false) // after the halt, so that nobody slips in between
	}
	if tooBig := m.tooBig(err); tooBig != nil {
		err, news = tooBig, true
	}
	if fault.Cut(err) {
		r.Outcome = archive.Pending
		return &r
	}
	r.Outcome, r.Failure = archive.Failed, new(fault.Explain(err, r.Mailbox, m.Flags))
	if news {
		m.log(eventMailboxFailed).Error("A mailbox failed.", failureAttr(Failure{r.Mailbox, *r.Failure}))
	}
	return &r
}

// guard turns a panic in op into the failure of this mailbox alone.
func (m *mailbox) guard(op func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			what := fmt.Sprintf("%T", v) // the value itself might hold a draft
			if e, ok := v.(runtime.Error); ok {
				what = e.Error()
			}
			m.log(eventPanic).Error("A mailbox panicked.", "mailbox", m.entry.Mailbox, "stack", string(debug.Stack()))
			err = fault.New(fault.Internal, "panic: %s", what)
		}
	}()
	return op()
}
