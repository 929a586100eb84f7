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
	Forgotten archive.Outcome = "forgotten"
	Deleted   archive.Outcome = "deleted" // by anything but forget
)

// Run is how one run went.
type Run struct {
	ID     archive.RunID `json:"run"`
	Status RunStatus     `json:"status"`
	draft.Scope
	Narrowed bool `json:"narrowed"`
	// Mailboxes leaves out those that are skipped.
	Mailboxes int `json:"mailboxes"`
	Exported  int `json:"exported"`
	Failed    int `json:"failed"`
	Pending   int `json:"pending"`
	Skipped   int `json:"skipped"`
	Forgotten int `json:"forgotten"`
	Deleted   int `json:"deleted"`
	Drafts    int `json:"drafts"`
	Withheld  int `json:"withheld"`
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
			for i := range b.Mailboxes {
				run.add(r.standing(id, &b.Mailboxes[i]))
			}
			return nil
		})
	}
	if archive.Unreadable(err) {
		return &Run{ID: id, Status: Unreadable, Damage: err.Error()}, nil
	}
	if run.Mailboxes > 0 && run.Exported+run.Forgotten == run.Mailboxes {
		run.Status = Complete
	}
	return run, err
}

func (r *Reader) standing(id archive.RunID, m *archive.Mailbox) Standing {
	s := Standing{Mailbox: m.Mailbox, Outcome: m.Outcome(), Reason: m.Skipped, previous: m.Last.Run}
	switch {
	case m.Gone && r.tombstones.Cover(m.Mailbox, id):
		s.Outcome = Forgotten
	case m.Gone:
		s.Outcome = Deleted
	case s.Outcome == archive.Exported:
		s.Snapshot = &Snapshot{m.Receipt.Ref(id), m.Receipt.Drafts, m.Receipt.Withheld, m.Receipt.Finished}
	case s.Outcome == archive.Failed:
		s.Failure = m.Receipt.Failure
	}
	return s
}

func (run *Run) add(s Standing) {
	run.Standings = append(run.Standings, s)
	switch s.Outcome {
	case archive.Skipped:
		run.Skipped++
		return
	case archive.Exported:
		run.Exported++
		run.Drafts += s.Snapshot.Drafts
		run.Withheld += s.Snapshot.Withheld.Total()
	case archive.Failed:
		run.Failed++
	case Forgotten:
		run.Forgotten++
	case Deleted:
		run.Deleted++
	default:
		run.Pending++
	}
	run.Mailboxes++
}
