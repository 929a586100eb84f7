package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/archive"
)

// Point is the drafts in all mailboxes at the end of a day with a snapshot. A
// mailbox keeps its last count, so that a failure does not look like a drop.
type Point struct {
	Day    string `json:"day"`
	Drafts int    `json:"drafts"`
}

// holding is what the runs say of one mailbox.
type holding struct {
	latest     Standing
	configured bool
	forgotten  bool
	snapshot   *Snapshot // its latest
	earliest   string    // the day of the earliest snapshot seen so far
	damage     string
}

// survey is every run up to some time, by mailbox.
type survey struct {
	holdings  []*holding // in order of mailbox
	byMailbox map[string]*holding
	trend     []Point
	damage    []string
	// whole is set once a run of all mailboxes has been seen.
	whole bool
}

// survey trusts no pointer: it reads every run.
func (r *Reader) survey(ctx context.Context, through archive.RunID) (*survey, error) {
	var (
		s        survey
		holdings = map[string]*holding{}
		growth   = map[string]int{} // by day
	)
	for run, err := range r.runs(ctx, through, runsAtOnce) {
		if err != nil {
			return nil, err
		}
		if run.Damage != "" {
			s.damage = append(s.damage, run.Damage)
		}
		today := run.ID.Time().Format(time.DateOnly)
		for _, standing := range run.Standings {
			h := holdings[standing.Mailbox]
			if h == nil {
				h = &holding{latest: standing, configured: !s.whole}
				holdings[standing.Mailbox] = h
			}
			h.forgotten = h.forgotten || standing.Outcome == Forgotten
			if snapshot := standing.Snapshot; snapshot != nil {
				if growth[today] += snapshot.Drafts; h.snapshot != nil {
					growth[h.earliest] -= snapshot.Drafts
				}
				h.snapshot, h.earliest = cmp.Or(h.snapshot, snapshot), today
			}
		}
		s.whole = s.whole || run.whole()
	}
	s.byMailbox = holdings
	total := 0
	for _, day := range slices.Sorted(maps.Keys(growth)) {
		total += growth[day]
		s.trend = append(s.trend, Point{day, total})
	}
	s.holdings = slices.SortedFunc(maps.Values(holdings), func(a, b *holding) int { return strings.Compare(a.latest.Mailbox, b.latest.Mailbox) })
	return &s, nil
}
