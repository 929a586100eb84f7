package report

import (
	"context"
	"maps"
	"slices"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// History is one draft across all the snapshots of its mailbox.
type History struct {
	Mailbox string `json:"mailbox"`
	ID      string `json:"id"`
	// LastSeen is the last run that had the draft, and Draft its row there.
	LastSeen archive.RunID `json:"lastSeen"`
	Draft    *draft.Row    `json:"draft"`
	// Content is the last that the full view kept, in the run ContentRun.
	Content    *draft.Content `json:"content,omitzero"`
	ContentRun archive.RunID  `json:"contentRun,omitzero"`
	// Events are the oldest first.
	Events []*Event `json:"events"`
}

// sighting is a draft in a stretch of equal snapshots. Its row is nil if they lack it.
type sighting struct {
	mailbox     string
	first, last *Snapshot
	row         *draft.Row
	damage      string
}

// History looks for a draft in mailbox, or in all if that is empty. Once it is
// found, only the latest snapshot of any other mailbox is searched. damage
// describes what could not be.
func (r *Reader) History(ctx context.Context, id, mailbox string) (found []*History, damage []string, err error) {
	trails := map[string][]*sighting{} // newest first
	owners := map[string]bool{}
	for run, err := range r.runs(ctx, endOfTime, runsAtOnce) {
		if err != nil {
			return nil, nil, err
		}
		if run.Damage != "" {
			damage = append(damage, run.Damage)
		}
		var unread []*sighting
		for _, s := range run.Standings {
			switch trail := trails[s.Mailbox]; {
			case s.Snapshot == nil, mailbox != "" && s.Mailbox != mailbox, trail != nil && len(owners) > 0 && !owners[s.Mailbox]:
			case trail != nil && alike(trail[len(trail)-1].first, s.Snapshot):
				trail[len(trail)-1].first = s.Snapshot
			default:
				unread = append(unread, &sighting{mailbox: s.Mailbox, first: s.Snapshot, last: s.Snapshot})
			}
		}
		look := func(ctx context.Context, s *sighting) (*sighting, error) { return s, r.look(ctx, s, id) }
		for s, err := range inOrder(ctx, each(unread), mailboxesAtOnce, look) {
			if err != nil {
				return nil, nil, err
			} else if s.damage != "" {
				damage = append(damage, s.damage)
				continue
			}
			if trails[s.mailbox] = append(trails[s.mailbox], s); s.row != nil {
				owners[s.mailbox] = true
			}
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		found = append(found, retell(trails[owner]))
	}
	return found, damage, nil
}

func alike(a, b *Snapshot) bool {
	return a.SHA256 == b.SHA256 && a.Source == b.Source && a.View == b.View
}

func (r *Reader) look(ctx context.Context, s *sighting, id string) error {
	for row, err := range r.archive.Rows(ctx, s.mailbox, s.last.Ref) {
		switch {
		case archive.Unreadable(err):
			s.damage = err.Error()
		case err != nil:
			return err
		case row.ID == id:
			s.row = new(row)
			return nil
		case row.ID > id:
			return nil
		}
	}
	return nil
}

// retell turns a trail that has the draft somewhere into its history.
func retell(trail []*sighting) *History {
	h, before := new(History), new(sighting)
	for _, s := range slices.Backward(trail) {
		if s.row != nil {
			h.Mailbox, h.ID, h.LastSeen, h.Draft = s.mailbox, s.row.ID, s.last.Run, s.row
			if s.last.View == draft.Full {
				h.Content, h.ContentRun = &s.row.Content, s.last.Run
			}
		}
		e := &Event{Change: Seen, Mailbox: h.Mailbox, ID: h.ID, To: s.first.Run, Draft: h.Draft}
		switch {
		case before.last != nil && before.last.Source == s.first.Source:
			e = compare(before.last, s.first, before.row, s.row)
		case s.row == nil && before.row == nil:
			e = nil
		case s.row == nil:
			e.Change = Unlisted
		}
		if before = s; e != nil {
			h.Events = append(h.Events, e)
		}
	}
	return h
}
