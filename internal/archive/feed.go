package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/store"
)

// Event is one change to one draft between two runs: a line of the feed.
type Event struct {
	draft.Change
	// From is empty for a draft that is only seen.
	From RunID `json:"from,omitempty"`
	To   RunID `json:"to"`
	// Key is the same each time this change is reported.
	Key string `json:"event"`
}

// Events yields, in order of id, what changed from one snapshot of a mailbox to
// a later one, whose receipt is r.
func Events(before, after *Snapshot, r *Receipt) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		if before.Ref.SHA256 == after.Ref.SHA256 && before.Ref.Source == after.Ref.Source {
			return
		}
		var damage error
		earlier := before.list(&damage)
		later := after.list(&damage)
		later.Withheld = r.Withheld.Total() > 0
		later.Fates = r.Fates
		for change := range draft.Compare(earlier, later) {
			if damage != nil {
				break
			}
			event := &Event{Change: change, To: after.Ref.Run, Key: change.Key()}
			if change.Kind != draft.Seen {
				event.From = before.Ref.Run
			}
			if !yield(event, nil) {
				return
			}
		}
		if damage != nil {
			yield(nil, damage)
		}
	}
}

// list returns the snapshot for comparing. A line that cannot be read ends the
// list, and sets damage.
func (s *Snapshot) list(damage *error) draft.List {
	drafts := func(yield func(draft.Row) bool) {
		for row, err := range s.Rows() {
			*damage = cmp.Or(*damage, err)
			if err != nil || !yield(row) {
				return
			}
		}
	}
	return draft.List{Drafts: drafts, Source: s.Ref.Source, View: s.Ref.View}
}

// Changes describes a mailbox's feed. It is zero if there is none.
type Changes struct {
	Added   int `json:"added,omitzero"`
	Changed int `json:"changed,omitzero"`
	Gone    int `json:"gone,omitzero"`
	Seen    int `json:"seen,omitzero"`
	// Matched counts the matches of the watch among them.
	Matched int    `json:"matched,omitzero"`
	SHA256  string `json:"sha256,omitempty"`
}

// Feed gathers the events of one mailbox in one run. It is the only way into
// changes/, so it is where content is kept out.
type Feed struct {
	counts  Changes
	lines   [][]byte
	scratch bytes.Buffer
}

// Add adds an event.
func (f *Feed) Add(event Event) error {
	switch event.Kind {
	case draft.Added:
		f.counts.Added++
	case draft.Changed:
		f.counts.Changed++
	case draft.Gone:
		f.counts.Gone++
	case draft.Seen:
		f.counts.Seen++
	}
	row := *event.Draft
	row.Content = draft.Content{}
	event.Draft = &row
	f.scratch.Reset()
	if err := appendLine(&f.scratch, &event); err != nil {
		return err
	}
	f.lines = append(f.lines, bytes.Clone(f.scratch.Bytes()))
	return nil
}

// Size returns the bytes that the feed takes.
func (f *Feed) Size() int64 { return store.Size(f.lines...) }

// Changes describes the feed for its receipt.
func (f *Feed) Changes() Changes {
	changes := f.counts
	if len(f.lines) > 0 {
		changes.SHA256 = digest(f.lines...)
	}
	return changes
}

// WriteFeed stores a feed, unless it is empty or is there already.
func (a *Archive) WriteFeed(ctx context.Context, run RunID, mailbox string, f *Feed) error {
	if len(f.lines) == 0 {
		return nil
	}
	return ignoreExist(a.store.Create(ctx, feedName(run, mailbox), "", f.lines...))
}

// LacksFeed reports whether a receipt describes a feed that was never written.
func (a *Archive) LacksFeed(ctx context.Context, run RunID, r *Receipt) (bool, error) {
	if r.Changes.SHA256 == "" {
		return false, nil
	}
	_, err := a.store.Read(ctx, feedName(run, r.Mailbox), 0, 1)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}
