package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/draftsnap/internal/archive"
)

// runsForReal is how many runs of all mailboxes are read before the plans'
// pointers are trusted. A pointer is stale if the run before was still going.
const runsForReal = 3

// maxLookBack bounds the search for the last run of all mailboxes.
const maxLookBack = 50

// Window chooses the snapshots to compare: each mailbox's latest up to To, and
// its latest up to From, or else its first after that.
type Window struct {
	// From, if empty, is the snapshot before the one of To. An empty To is now.
	From, To archive.RunID
	// Mailbox, if not empty, is the only one compared.
	Mailbox string
}

// Pair is the snapshots of one mailbox that a Window chose.
type Pair struct {
	// Latest is how the mailbox fared in the last run that had it.
	Latest Standing
	// From is nil if there is nothing to compare To with, and is To if the
	// window has no newer snapshot. To is nil if there is none at all.
	From, To *Snapshot
	// SourceChanged is set if the snapshot before these is of another source.
	// The two sources list different drafts, and word them differently.
	SourceChanged bool

	settled bool
	next    archive.RunID // where the search goes on
}

// Pairing is what a Window chose.
type Pairing struct {
	// Pairs are in order of mailbox.
	Pairs []*Pair
	// Damage describes the runs that had to be passed over.
	Damage []string
	// Dropped are mailboxes of the runs that were read, and no longer configured.
	Dropped []string
	// Narrowed is set when no run of all mailboxes was found, so some may be left out.
	Narrowed bool
	// Latest is the newest run in the window.
	Latest archive.RunID
}

type pairer struct {
	Window
	pairs   map[string]*Pair
	damage  []string
	dropped map[string]bool
	latest  archive.RunID
	wholes  int           // runs of all mailboxes that were seen, up to From
	cursor  archive.RunID // the last run that was seen
}

// Pair finds the snapshots of a window. It reads the runs in the window and a
// few before it, and from there only those that a plan points to, so that its
// cost does not grow with the age of the store.
func (r *Reader) Pair(ctx context.Context, w Window) (*Pairing, error) {
	w.From, w.To = cmp.Or(w.From, endOfTime), cmp.Or(w.To, endOfTime)
	p := &pairer{Window: w, pairs: map[string]*Pair{}, dropped: map[string]bool{}}
	before := 0
	for run, err := range r.runs(ctx, w.To, 1) {
		if err != nil {
			return nil, err
		}
		if p.see(run); run.ID <= w.From {
			before++
		}
		if p.wholes > 0 && p.settled() || p.wholes == runsForReal || before == maxLookBack {
			break
		}
	}
	for id := p.pointed(); id != ""; id = p.pointed() {
		run, err := r.loadOwn(ctx, id)
		if err != nil {
			return nil, err
		}
		p.see(cmp.Or(run, &Run{ID: id}))
	}
	byMailbox := func(a, b *Pair) int { return strings.Compare(a.Latest.Mailbox, b.Latest.Mailbox) }
	return &Pairing{
		Pairs: slices.SortedFunc(maps.Values(p.pairs), byMailbox), Damage: p.damage,
		Dropped: slices.Sorted(maps.Keys(p.dropped)), Narrowed: p.wholes == 0 && before == maxLookBack, Latest: p.latest,
	}, nil
}

func (p *pairer) see(run *Run) {
	if p.cursor, p.latest = run.ID, max(p.latest, run.ID); run.Damage != "" {
		p.damage = append(p.damage, run.Damage)
	}
	for _, s := range run.Standings {
		pair := p.pairs[s.Mailbox]
		if pair == nil && (p.Mailbox == s.Mailbox || p.Mailbox == "" && p.wholes == 0) {
			pair = &Pair{Latest: s}
			p.pairs[s.Mailbox] = pair
		}
		if pair != nil && !pair.settled {
			p.extend(pair, s)
		} else if pair == nil && p.Mailbox == "" {
			p.dropped[s.Mailbox] = true
		}
	}
	if run.whole() && run.ID <= p.From {
		p.wholes++
	}
}

// extend takes a pair one run further back.
func (p *pairer) extend(pair *Pair, s Standing) {
	switch pair.next = s.previous; {
	case s.Outcome == Forgotten:
		pair.settled = true
	case s.Snapshot == nil:
	case pair.To == nil && p.From != endOfTime && p.cursor <= p.From:
		pair.From, pair.To, pair.settled = s.Snapshot, s.Snapshot, true
	case pair.To == nil:
		pair.To = s.Snapshot
	case pair.To.Source != s.Snapshot.Source:
		pair.SourceChanged, pair.settled = true, true
	default:
		pair.From, pair.settled = s.Snapshot, p.cursor <= p.From
	}
}

func (p *pairer) settled() bool {
	for _, pair := range p.pairs {
		if !pair.settled {
			return false
		}
	}
	return len(p.pairs) > 0
}

// pointed returns the newest run not yet seen that an open search leads to.
func (p *pairer) pointed() (id archive.RunID) {
	for _, pair := range p.pairs {
		if !pair.settled && pair.next < p.cursor {
			id = max(id, pair.next)
		}
	}
	return id
}
