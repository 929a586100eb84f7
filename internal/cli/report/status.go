package report

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/term"
)

// Status is how the exports are going.
type Status struct {
	// Alarms is empty when all is well.
	Alarms []string `json:"alarms"`
	// Runs are the newest first. Those that were judged have the Standings
	// of the mailboxes that have no snapshot.
	Runs []*Run `json:"runs"`
}

// Status lists the newest limit runs of any query, and judges the reader's
// own. A narrowed run cannot hide the last run of all mailboxes, which must be
// complete too, and no older than maxAge unless that is 0.
func (r *Reader) Status(ctx context.Context, limit int, maxAge time.Duration) (*Status, error) {
	ids, err := r.newest(ctx, limit+maxLookBack)
	if err != nil {
		return nil, err
	}
	var (
		s             Status
		latest, whole *Run
	)
	// see reports whether a run is one of the two that are judged.
	see := func(run *Run) bool {
		if r.owns(run) {
			if latest = cmp.Or(latest, run); !run.Narrowed {
				whole = cmp.Or(whole, run)
			}
		}
		judged := run == latest || run == whole
		run.Standings = slices.Clone(slices.DeleteFunc(run.Standings, func(s Standing) bool { return !judged || s.Snapshot != nil }))
		return judged
	}
	limit = min(limit, len(ids))
	for run, err := range inOrder(ctx, each(ids[:limit]), runsAtOnce, r.loadAny) {
		if err != nil {
			return nil, err
		} else if run != nil {
			see(run)
			s.Runs = append(s.Runs, run)
		}
	}
	for rest := ids[limit:]; whole == nil && len(rest) > 0; rest = rest[1:] {
		if run, err := r.loadOwn(ctx, rest[0]); err != nil {
			return nil, err
		} else if run != nil && see(run) {
			s.Runs = append(s.Runs, run)
		}
	}
	if latest == nil {
		s.Alarms = []string{fmt.Sprintf("No recent run has the query %q. To judge the runs of another, give --query.", r.Query)}
		return &s, nil
	}
	if whole == nil && len(ids) == limit+maxLookBack {
		s.Alarms = []string{fmt.Sprintf("None of the last %d runs is of all mailboxes.", len(ids))}
	}
	if whole = cmp.Or(whole, latest); whole != latest {
		s.judge(latest, 0)
	}
	s.judge(whole, maxAge)
	return &s, nil
}

// Latest returns the newest run of any query.
func (r *Reader) Latest(ctx context.Context) (archive.RunID, error) {
	ids, err := r.newest(ctx, 1)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// RunStatus judges one run, and gives the standing of all its mailboxes. An
// unknown run is fs.ErrNotExist.
func (r *Reader) RunStatus(ctx context.Context, id archive.RunID, maxAge time.Duration) (*Status, error) {
	run, err := r.loadAny(ctx, id)
	if run == nil || err != nil {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	s := &Status{Runs: []*Run{run}}
	s.judge(run, maxAge)
	return s, nil
}

func (s *Status) judge(run *Run, maxAge time.Duration) {
	slices.SortFunc(run.Standings, func(a, b Standing) int { return strings.Compare(a.Mailbox, b.Mailbox) })
	switch run.Status {
	case Unreadable:
		s.Alarms = append(s.Alarms, fmt.Sprintf("Run %s cannot be read: %s.", run.ID, run.Damage))
	case Incomplete:
		s.Alarms = append(s.Alarms, fmt.Sprintf("Run %s is incomplete: it has %s of %s.", run.ID, term.Number(run.Exported), mailboxes(run.Mailboxes)))
	}
	if age := time.Since(run.ID.Time()); maxAge > 0 && age > maxAge {
		s.Alarms = append(s.Alarms, fmt.Sprintf("Run %s is %s old, and --max-age is %s.", run.ID, Span(age), Span(maxAge)))
	}
}

func (r *Reader) loadAny(ctx context.Context, id archive.RunID) (*Run, error) {
	return r.load(ctx, id, true)
}

// newest returns from one to n run ids.
func (r *Reader) newest(ctx context.Context, n int) ([]archive.RunID, error) {
	var ids []archive.RunID
	for id, err := range r.archive.Runs(ctx) {
		if err != nil {
			return nil, err
		}
		if ids = append(ids, id); len(ids) == n {
			break
		}
	}
	if len(ids) == 0 {
		return nil, ErrNoRuns
	}
	return ids, nil
}
