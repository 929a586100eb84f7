package report

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// lateSnapshot is one that a continued run took after a newer run had taken its
// own. It is no step of the mailbox's history, which it would tell backwards,
// but it may hold drafts and versions that no other snapshot has.
type lateSnapshot struct {
	period *period
	// next is the run that followed it, or empty if no snapshot has.
	next archive.RunID
}

// addLate takes a late snapshot, once the newer runs have been read.
func (t *timeline) addLate(m *mailbox, s *Snapshot) {
	late := lateSnapshot{period: &period{first: s, last: s}}
	newest := m.periods[0].last
	if newest.taken.After(s.taken) {
		late.next = newest.Run
		for _, run := range t.runs {
			if run.Time().After(s.taken) {
				late.next = min(late.next, run)
			}
		}
	}
	m.late = append(m.late, late)
}

// lateHistories returns a history for each draft of each late snapshot, unless
// another snapshot has the same rows.
func (r *Reader) lateHistories(ctx context.Context, m *mailbox, only string) ([]*History, error) {
	var histories []*History
	for _, late := range m.late {
		if slices.ContainsFunc(m.periods, func(p *period) bool { return p.first.SHA256 == late.period.first.SHA256 }) {
			continue
		}
		r.due.Add(1)
		byID, err := r.follow(ctx, m, []*period{late.period}, only)
		if err != nil {
			return nil, err
		}
		for _, h := range byID {
			if late.next != "" {
				v := h.Versions[0]
				v.ended = late.next
				change := draft.Change{Kind: draft.Gone, Mailbox: h.Mailbox, ID: h.ID, Fate: draft.Unknown, Draft: v.Draft}
				h.Events = append(h.Events, &archive.Event{Change: change, From: v.LastSeen, To: late.next, Key: change.Key()})
			}
			histories = append(histories, h)
		}
	}
	return histories, nil
}

// addVersion adds that of a late snapshot, unless the draft has it already.
func (h *History) addVersion(late *Version) {
	if slices.ContainsFunc(h.Versions, func(v *Version) bool { return reflect.DeepEqual(v.Draft, late.Draft) }) {
		return
	}
	h.Versions = append(h.Versions, late)
	slices.SortStableFunc(h.Versions, func(a, b *Version) int { return cmp.Compare(a.LastSeen, b.LastSeen) })
}
