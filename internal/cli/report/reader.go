// Package report answers questions from an archive: how runs went, what
// changed, and what is sitting in drafts. It only reads.
//
// A run is dated by its id. Damage never passes for an absence of drafts: it
// is part of each answer, beside whatever could still be read.
package report

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

const (
	// runsAtOnce and mailboxesAtOnce hide a bucket's latency, and bound memory.
	runsAtOnce      = 4
	mailboxesAtOnce = 32
	day             = 24 * time.Hour
	// endOfTime sorts after every run.
	endOfTime archive.RunID = "~"
)

// ErrNoRuns means that the store has nothing to answer from.
var ErrNoRuns = errors.New("there are no runs")

// Reader sees the snapshots of one query, so that a filtered export never
// passes for a whole mailbox.
type Reader struct {
	Query   string
	archive *archive.Archive
}

// Open returns a reader of the snapshots that were made with query.
func Open(ctx context.Context, a *archive.Archive, query string) (*Reader, error) {
	_, err := a.Tombstones(ctx)
	return &Reader{Query: query, archive: a}, err
}

// Through returns the bound that admits every run up to t.
func Through(t time.Time) archive.RunID { return archive.NewRunID(t, ^uint32(0)) }

// runs yields the runs of the reader's query up to through, newest first, and
// those too damaged to tell. It reads atOnce of them at a time.
func (r *Reader) runs(ctx context.Context, through archive.RunID, atOnce int) iter.Seq2[*Run, error] {
	return func(yield func(*Run, error) bool) {
		ids := func(yield func(archive.RunID, error) bool) {
			for id, err := range r.archive.Runs(ctx) {
				if (err != nil || id <= through) && !yield(id, err) {
					return
				}
			}
		}
		none, named, order := ErrNoRuns, false, chronology{}
		if through != endOfTime {
			none = fmt.Errorf("%w up to %s UTC", none, When(through))
		}
		for run, err := range inOrder(ctx, ids, atOnce, r.loadOwn) {
			switch {
			case err != nil:
				yield(nil, err)
				return
			case run == nil:
			case r.owns(run):
				order.keep(run)
				if none = nil; !yield(run, nil) {
					return
				}
			case none != nil && !named:
				none, named = fmt.Errorf("%w with the query %q; the latest has --query %q", none, r.Query, run.Query), true
			}
		}
		if none != nil {
			yield(nil, none)
		}
	}
}

// chronology has, by mailbox, when the oldest snapshot seen so far was taken.
type chronology map[string]time.Time

// keep drops the snapshots of an older run that were taken after a newer run's,
// as happens when it is continued late. They would tell history backwards.
func (c chronology) keep(run *Run) {
	for i, s := range run.Standings {
		switch next, seen := c[s.Mailbox]; {
		case s.Snapshot == nil:
		case seen && s.Snapshot.taken.After(next):
			run.Standings[i].Snapshot = nil
		default:
			c[s.Mailbox] = s.Snapshot.taken
		}
	}
}

func (r *Reader) owns(run *Run) bool { return run.Query == r.Query || run.Status == Unreadable }

// rows returns the drafts of a snapshot, in order of id.
func (r *Reader) rows(ctx context.Context, mailbox string, s *Snapshot) ([]draft.Row, error) {
	rows := make([]draft.Row, 0, s.Drafts)
	for row, err := range r.archive.Rows(ctx, mailbox, s.Ref) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
