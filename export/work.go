package export

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

// shared is what the mailboxes of one attempt have in common.
type shared struct {
	line     *line
	halts    halts
	progress progress
	// stop ends the whole attempt, for a cause that no mailbox can escape.
	stop context.CancelCauseFunc
}

// item is a mailbox that is due.
type item struct {
	state *archive.Mailbox
	batch *archive.Batch
	left  *atomic.Int32 // the batch's items that are not over
}

// work exports the mailboxes that are due, and records each batch's receipts
// as soon as its last mailbox is over.
func (a *attempt) work(ctx context.Context, batches []*archive.Batch) error {
	if err := a.repair(ctx, a.plan, batches); err != nil {
		return err
	}
	items := a.dueItems(batches)
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &shared{line: newLine(a.job.line, slices.ContainsFunc(items, wasHalted)), stop: stop}
	s.progress.start(a.job.Progress, Progress{Warning: a.warning, Due: len(items)})

	var exports, recorders errgroup.Group
	over := func(it item) {
		if it.left.Add(-1) == 0 {
			recorders.Go(func() error { return a.record(working, it.batch) })
		}
	}
	exports.SetLimit(a.job.app.Settings.Concurrency)
	for _, it := range items {
		if working.Err() != nil {
			over(it)
			continue
		}
		// It takes its place here, so that the line is in the order of the items.
		m := a.newMailbox(s, it.state.Entry)
		exports.Go(func() error {
			defer over(it)
			return m.export(working, it.state)
		})
	}
	return cmp.Or(exports.Wait(), recorders.Wait())
}

func (a *attempt) record(ctx context.Context, batch *archive.Batch) error {
	ctx, stop := a.clock.saving(ctx, forReceipts)
	defer stop()
	return patiently(ctx, func() error { return a.archive.Record(ctx, a.run, batch) })
}

// storePatience is how long a store that is down is waited for, with a
// mailbox's drafts in hand. Listing them again would cost quota.
const storePatience = 10 * time.Minute

func patiently(ctx context.Context, storeCall func() error) error {
	return retry.For(ctx, storePatience, storeCall)
}

// dueItems returns the mailboxes to work on, in the order of the plan, except
// that those which have had a turn in this run go after those which have not.
func (a *attempt) dueItems(batches []*archive.Batch) []item {
	var items []item
	for _, batch := range batches {
		left := new(atomic.Int32)
		for _, m := range batch.Mailboxes {
			if a.due(m) {
				left.Add(1)
				items = append(items, item{state: m, batch: batch, left: left})
			}
		}
	}
	slices.SortStableFunc(items, func(x, y item) int { return lastTurn(x.state.Receipt).Compare(lastTurn(y.state.Receipt)) })
	return items
}

// due reports whether this attempt should work on a mailbox. One that was
// exported never is, whatever has become of its snapshot.
func (a *attempt) due(m *archive.Mailbox) bool {
	switch m.Outcome {
	case archive.Pending:
		return true
	case archive.Failed:
		return a.askedAgain(m) || m.Receipt.Failure.Retryable && !time.Now().Before(m.Receipt.RetryAt)
	case archive.Skipped:
		return m.Receipt.Outcome != archive.Skipped // it is yet to get its receipt
	}
	return false
}

// askedAgain reports whether a person has continued the run since a mailbox's last try.
func (a *attempt) askedAgain(m *archive.Mailbox) bool {
	return !m.Receipt.Finished.After(a.trigger.Task.Since)
}

func lastTurn(r *archive.Receipt) time.Time {
	if r.Calls == 0 || r.Failure.Code == fault.DailyQuota {
		return time.Time{}
	}
	return r.Finished
}

func wasHalted(it item) bool { return it.state.Receipt.Failure.Code.Shared() }

// Progress is how far an attempt has come.
type Progress struct {
	// Warning is the one in the result, known from the start.
	Warning string
	// Done of Due mailboxes are over, and Drafts have been read.
	Done, Due, Drafts int
}

// progress reports to Job.Progress.
type progress struct {
	report func(Progress)

	mu  sync.Mutex
	now Progress
}

func (p *progress) start(report func(Progress), first Progress) {
	p.report = report
	p.now = first
	p.advance(0, 0)
}

func (p *progress) advance(mailboxes, drafts int) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now.Done += mailboxes
	p.now.Drafts += drafts
	p.report(p.now)
}
