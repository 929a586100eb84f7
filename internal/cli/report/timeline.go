package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// openFor is how long a run can gain snapshots: it can be continued, and the
// last attempt then has a function's half hour.
const openFor = archive.MaxRunAge + 30*time.Minute

// timeline is some consecutive runs of one query, by mailbox.
type timeline struct {
	span      span
	byAddress map[string]*mailbox
	// mailboxes are in order of address.
	mailboxes []*mailbox

	runs           []archive.RunID
	oldest, newest archive.RunID
	// finished is the newest run that, like all before it, can gain no more snapshots.
	finished archive.RunID
	// hasWholeRun is set once a run of all mailboxes has been read.
	hasWholeRun bool
	// growth has, for each UTC day with a snapshot, the change in the number of drafts.
	growth     map[string]int
	ownDomains map[string]bool
	damage     []string
}

// span says which runs make a timeline.
type span struct {
	// oldest and newest are included. An empty one is no bound.
	oldest, newest archive.RunID
	// mailbox, if not empty, is the only one that is kept.
	mailbox string
	// detailSince, if not empty, saves memory: of the periods that had ended by
	// then, only a mailbox's first is kept.
	detailSince archive.RunID
	// needsEarlier, if not nil, is true of a mailbox whose snapshots from before
	// the span are needed too. The plans point to them.
	needsEarlier func(*mailbox) bool
}

func (r *Reader) timeline(ctx context.Context, s span) (*timeline, error) {
	ids, err := r.runIDs(ctx, s.oldest, cmp.Or(s.newest, endOfTime), math.MaxInt)
	if err != nil {
		return nil, err
	}
	t := &timeline{span: s, byAddress: map[string]*mailbox{}, growth: map[string]int{}, ownDomains: map[string]bool{}}
	var otherQuery *Run
	for run, err := range r.runs(ctx, ids, false) {
		switch {
		case err != nil:
			return nil, err
		case r.owns(run):
			t.addRun(run)
		default:
			otherQuery = cmp.Or(otherQuery, run)
		}
	}
	if t.newest == "" && otherQuery != nil {
		return nil, fmt.Errorf("%w with the query %q; the latest has --query %q", noRuns(s.newest), r.Query, otherQuery.Scope.Query)
	}
	if t.newest == "" {
		return nil, noRuns(s.newest)
	}
	if s.mailbox != "" && len(t.byAddress) == 0 && len(t.damage) == 0 {
		return nil, UnknownMailbox(s.mailbox) // a misspelt address must not pass for a mailbox with no drafts
	}
	t.mailboxes = slices.SortedFunc(maps.Values(t.byAddress), func(a, b *mailbox) int { return strings.Compare(a.address, b.address) })
	if s.needsEarlier != nil {
		err = r.followPlans(ctx, t)
	}
	for _, m := range t.mailboxes {
		slices.Reverse(m.periods)
	}
	return t, err
}

// addRun takes a run before those that the timeline has.
func (t *timeline) addRun(run *Run) {
	t.runs = append(t.runs, run.ID)
	t.oldest = run.ID
	t.newest = max(t.newest, run.ID)
	if run.Status == Unreadable {
		t.damage = append(t.damage, run.Damage)
		return
	}
	awaited := false
	for _, result := range run.Results {
		if t.span.mailbox != "" && result.Mailbox != t.span.mailbox {
			continue
		}
		m := t.byAddress[result.Mailbox]
		if m == nil {
			m = &mailbox{address: result.Mailbox, latest: result, configured: !t.hasWholeRun}
			t.byAddress[m.address] = m
		}
		// Once a later run has the mailbox, a snapshot in this one would be passed over.
		unfinished := result.Outcome == archive.Failed || result.Outcome == archive.Pending
		awaited = awaited || unfinished && len(m.periods) == 0
		t.addResult(m, run.ID, result)
	}
	if awaited && time.Since(run.plan.Created) <= openFor {
		t.finished = ""
	} else {
		t.finished = cmp.Or(t.finished, run.ID)
	}
	for _, domain := range run.ownDomains() {
		t.ownDomains[domain] = true
	}
	t.hasWholeRun = t.hasWholeRun || !run.Narrowed
}

// addResult takes a mailbox's result in a run before those that it has.
func (t *timeline) addResult(m *mailbox, run archive.RunID, result Result) {
	m.earlier = result.previous
	s, next := result.Snapshot, m.oldestSoFar()
	switch {
	case result.Outcome == archive.Forgotten:
		m.forgotten = true
	case result.Outcome == archive.Skipped:
	case result.Outcome == archive.Deleted:
		m.deleted = append(m.deleted, run)
	case s == nil:
		m.missed = append(m.missed, run)
	case next != nil && s.taken.After(next.taken):
		t.addLate(m, s)
	default:
		t.growth[Day(s.Run)] += s.Drafts
		if next != nil {
			t.growth[Day(next.Run)] -= s.Drafts
		}
		m.addSnapshot(s, t.span.detailSince)
	}
}

func (run *Run) ownDomains() draft.Domains {
	if len(run.plan.Domains) > 0 {
		return run.plan.Domains
	}
	// The first release's plans do not list them.
	return draft.OwnDomains(func(yield func(string) bool) {
		for _, result := range run.Results {
			if !yield(result.Mailbox) {
				return
			}
		}
	})
}

// followPlans reads only the earlier runs that plans point to, so that the
// cost of an answer does not grow with the age of the store.
func (r *Reader) followPlans(ctx context.Context, t *timeline) error {
	for {
		wanted := map[string]archive.RunID{}
		for _, m := range t.mailboxes {
			if m.earlier != "" && m.earlier < t.oldest && t.span.needsEarlier(m) {
				wanted[m.address] = m.earlier
			}
			m.earlier = ""
		}
		if len(wanted) == 0 {
			return nil
		}
		ids := slices.Compact(slices.Sorted(maps.Values(wanted)))
		for run, err := range r.runs(ctx, ids, false) {
			if err != nil {
				return err
			}
			if run.Status == Unreadable {
				t.damage = append(t.damage, run.Damage)
			}
			for _, result := range run.Results {
				// A clock that was set back can make a plan point forwards.
				if result.previous >= run.ID {
					result.previous = ""
				}
				if wanted[result.Mailbox] == run.ID {
					t.addResult(t.byAddress[result.Mailbox], run.ID, result)
				}
			}
		}
	}
}

// allDamage describes the runs and snapshots that have had to be passed over.
func (t *timeline) allDamage() []string {
	damage := slices.Clone(t.damage)
	for _, m := range t.mailboxes {
		damage = append(damage, m.damage...)
	}
	return damage
}

// UnknownMailbox is the error for a mailbox that none of the runs has.
type UnknownMailbox string

func (m UnknownMailbox) Error() string {
	return string(m) + " is in none of these runs; draftsnap status latest lists the mailboxes"
}
