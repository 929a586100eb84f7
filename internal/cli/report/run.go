package report

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

// RunStatus is where a run stands.
type RunStatus string

// The statuses.
const (
	Complete   RunStatus = "complete"
	Incomplete RunStatus = "incomplete"
	// Unreadable is a run whose plan or receipts are damaged.
	Unreadable RunStatus = "unreadable"
)

// The outcomes that an exported mailbox takes once its snapshot is deleted.
const (
	Forgotten = archive.Forgotten
	Deleted   = archive.Deleted
)

// Run is how one run went.
type Run struct {
	ID     archive.RunID `json:"run"`
	Status RunStatus     `json:"status"`
	draft.Scope
	Narrowed bool `json:"narrowed"`
	archive.Tally
	// Damage says why the run is Unreadable.
	Damage    string     `json:"damage,omitempty"`
	Standings []Standing `json:"details,omitempty"`
}

// Standing is how one mailbox fared in a run.
type Standing struct {
	Mailbox  string          `json:"mailbox"`
	Outcome  archive.Outcome `json:"outcome"`
	Snapshot *Snapshot       `json:"snapshot,omitempty"`
	// Reason says why the mailbox was skipped.
	Reason string `json:"reason,omitempty"`
	*fault.Failure

	// previous is the run that the plan names as having the snapshot before.
	previous archive.RunID
}

// Snapshot is what a receipt says of a snapshot that is there.
type Snapshot struct {
	archive.Ref
	Drafts   int            `json:"drafts"`
	Withheld draft.Withheld `json:"withheld"`

	taken time.Time
}

// Why says in a word or two why the mailbox has no snapshot in the run.
func (s *Standing) Why() string {
	switch {
	case s.Failure != nil:
		return "failed: " + string(s.Code)
	case s.Reason != "":
		return s.Reason
	case s.Outcome == Deleted:
		return "snapshot deleted"
	}
	return string(s.Outcome)
}

// whole reports whether the run says which mailboxes were configured.
func (run *Run) whole() bool { return !run.Narrowed && run.Status != Unreadable }

func (r *Reader) loadOwn(ctx context.Context, id archive.RunID) (*Run, error) {
	return r.load(ctx, id, false)
}

// load returns nil for a run that has no plan. Of a run with another query it
// reads only the scope, unless anyQuery is set.
func (r *Reader) load(ctx context.Context, id archive.RunID, anyQuery bool) (*Run, error) {
	run := &Run{ID: id, Status: Incomplete}
	plan, err := r.archive.Plan(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		if run.Scope, run.Narrowed = plan.Scope, plan.Narrowed; !anyQuery && !r.owns(run) {
			return run, nil
		}
		run.Standings = make([]Standing, 0, plan.Mailboxes)
		err = r.archive.Scan(ctx, plan, func(b *archive.Batch) error {
			run.Add(b)
			for _, m := range b.Mailboxes {
				run.Standings = append(run.Standings, standing(id, m))
			}
			return nil
		})
	}
	if archive.Unreadable(err) {
		return &Run{ID: id, Status: Unreadable, Damage: err.Error()}, nil
	}
	if run.Complete() {
		run.Status = Complete
	}
	return run, err
}

func standing(id archive.RunID, m *archive.Mailbox) Standing {
	s := Standing{Mailbox: m.Mailbox, Outcome: m.Outcome, Reason: m.Skipped, previous: m.Last.Run}
	switch m.Outcome {
	case archive.Exported:
		s.Snapshot = &Snapshot{m.Receipt.Ref(id), m.Receipt.Drafts, m.Receipt.Withheld, m.Receipt.Finished}
	case archive.Failed:
		s.Failure = &m.Receipt.Failure
	}
	return s
}
