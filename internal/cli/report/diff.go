package report

import (
	"context"
	"iter"
	"slices"

	"example.com/draftsnap/internal/archive"
)

// Diff is what changed in one mailbox.
type Diff struct {
	*Pair
	// Events are in order of id.
	Events []*Event
	// Damage says why a snapshot could not be read. There are no events then.
	Damage string
}

// Diffs compares each pair, and yields them in order. Snapshots with equal
// checksums are not read.
func (r *Reader) Diffs(ctx context.Context, pairs []*Pair) iter.Seq2[*Diff, error] {
	return inOrder(ctx, each(pairs), mailboxesAtOnce, func(ctx context.Context, p *Pair) (*Diff, error) {
		events, err := r.events(ctx, p)
		if archive.Unreadable(err) {
			return &Diff{Pair: p, Damage: err.Error()}, nil
		}
		return &Diff{Pair: p, Events: events}, err
	})
}

func (r *Reader) events(ctx context.Context, p *Pair) ([]*Event, error) {
	if p.From == nil || p.From.SHA256 == p.To.SHA256 {
		return nil, nil
	}
	before, err := r.rows(ctx, p.Latest.Mailbox, p.From)
	if err != nil {
		return nil, err
	}
	after, err := r.rows(ctx, p.Latest.Mailbox, p.To)
	if err != nil {
		return nil, err
	}
	return compareAll(p.From, p.To, before, after), nil
}

// Compared reports whether the events come from two snapshots that were read.
func (d *Diff) Compared() bool { return d.From != nil && d.From != d.To && d.Damage == "" }

// Caveats say what the events leave out. With none, they are the whole story.
func (d *Diff) Caveats() (caveats []string) {
	note := func(applies bool, caveat string) {
		if applies {
			caveats = append(caveats, caveat)
		}
	}
	note(d.Damage != "", "Not compared, because a snapshot cannot be read")
	note(d.SourceChanged && d.From == nil, "Not compared, because the source changed")
	note(d.SourceChanged && d.From != nil, "Compared only since the source changed")
	note(!d.SourceChanged && d.From == nil && d.To != nil, "Only one snapshot")
	note(d.From != nil && d.From == d.To, "No snapshot in this period")
	note(d.Latest.Snapshot == nil, "No snapshot in the latest run ("+d.Latest.Why()+")")
	if slices.ContainsFunc(d.Events, func(e *Event) bool { return e.MayBeWithheld }) {
		return append(caveats, `Google withheld drafts, so "gone" may mean withheld`)
	}
	note(d.Compared() && d.From.Withheld.Total()+d.To.Withheld.Total() > 0, "Google withheld drafts, whose changes cannot be seen")
	return caveats
}
