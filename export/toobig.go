package export

import (
	"context"
	"errors"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

// restPeriod is how long a mailbox that is too big for the daily cap is left
// alone. Each try spends all that the day has left, which later runs need.
const restPeriod = 7 * 24 * time.Hour

// tooBig returns the failure of a mailbox that err stopped although it had the
// larger part of the day's calls or of the budget, and otherwise nil. Source
// mcp starts from the first page each time, so another try would end the same.
func (m *mailbox) tooBig(err error) error {
	if m.Settings.Source != draft.MCP || m.receipt.Pages < 2 {
		return nil
	}
	switch worked := time.Since(m.receipt.Started) - m.session.Usage().Lost; {
	case fault.Is(err, fault.DailyQuota) && m.overHalfTheCap(m.receipt.Pages):
		return fault.New(fault.TooBig, "the daily cap was spent after %d pages of this mailbox: %v", m.receipt.Pages, err)
	case errors.Is(err, context.DeadlineExceeded) && m.Budget > 0 && worked > m.Budget*2/3:
		return fault.New(fault.TooBig, "the budget of %v ended after %d pages of this mailbox", m.Budget, m.receipt.Pages)
	}
	return nil
}

// resting reports whether the mailbox is left alone, unless a person asks.
func (m *mailbox) resting() bool {
	asked := m.plan.Narrowed || !m.trigger.Since.IsZero()
	return m.entry.TooBig && m.overHalfTheCap(m.entry.Pages) && time.Since(m.entry.Tried) < restPeriod && !asked
}

// hopeless reports whether a mailbox was too big even with all to itself. One
// that had only what others left of the cap gets, after its rest, a whole day.
func (j *Job) hopeless(h archive.History) bool {
	return h.TooBig && (!j.overHalfTheCap(h.Pages) || h.Pages >= j.DailyCalls*9/10)
}

func (j *Job) overHalfTheCap(pages int) bool { return j.DailyCalls > 0 && pages > j.DailyCalls/2 }
