package report

import (
	"slices"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// Change is what happened to a draft between two snapshots.
type Change string

// The changes. Only a draft's history has Seen and Unlisted, for a snapshot
// that cannot be compared with one before it.
const (
	Added    Change = "added"
	Changed  Change = "changed"
	Gone     Change = "gone"
	Seen     Change = "seen"
	Unlisted Change = "unlisted"
)

// Event is one change to one draft.
type Event struct {
	Change  Change        `json:"change"`
	Mailbox string        `json:"mailbox"`
	ID      string        `json:"id"`
	From    archive.RunID `json:"from,omitempty"`
	To      archive.RunID `json:"to"`
	// Fields are those that changed, under their names in a row.
	Fields            []string `json:"fields,omitempty"`
	RecipientsAdded   []string `json:"recipientsAdded,omitempty"`
	RecipientsRemoved []string `json:"recipientsRemoved,omitempty"`
	// MayBeWithheld is set for a gone draft if Google withheld any in To.
	MayBeWithheld bool `json:"mayBeWithheld,omitzero"`
	// Draft is as it is in To or, once gone, as it was in From.
	Draft *draft.Row `json:"draft"`
}

// compare returns what happened to a draft between two snapshots of one
// source, or nil if nothing did. A row is nil where the snapshot lacks it.
func compare(from, to *Snapshot, before, after *draft.Row) *Event {
	var e Event
	switch {
	case before == nil && after == nil:
		return nil
	case before == nil:
		e = Event{Change: Added, Draft: after}
	case after == nil:
		e = Event{Change: Gone, Draft: before, MayBeWithheld: to.Withheld.Total() > 0}
	default:
		fields := changedFields(before, after, from.View == to.View)
		if fields == nil {
			return nil
		}
		had, has := before.Recipients(), after.Recipients()
		e = Event{Change: Changed, Draft: after, Fields: fields, RecipientsAdded: except(has, had), RecipientsRemoved: except(had, has)}
	}
	e.Mailbox, e.ID, e.From, e.To = e.Draft.Mailbox, e.Draft.ID, from.Run, to.Run
	return &e
}

// changedFields compares, across two views, only what both rows were given.
func changedFields(a, b *draft.Row, sameView bool) (fields []string) {
	note := func(field string, same bool) {
		if !same {
			fields = append(fields, field)
		}
	}
	unknown := func(x, y string) bool { return !sameView && (x == "" || y == "") }
	note("threadId", a.ThreadID == b.ThreadID)
	note("messageId", a.MessageID == b.MessageID || unknown(a.MessageID, b.MessageID))
	note("toRecipients", slices.Equal(a.To, b.To))
	note("ccRecipients", slices.Equal(a.Cc, b.Cc))
	note("bccRecipients", slices.Equal(a.Bcc, b.Bcc))
	note("date", sameDate(a.Date, b.Date) || unknown(a.Date, b.Date))
	note("subject", a.Subject == b.Subject || !sameView)
	note("plaintextBody", a.PlaintextBody == b.PlaintextBody || !sameView)
	note("htmlBody", a.HTMLBody == b.HTMLBody || !sameView)
	return fields
}

// sameDate takes a day to equal any time in it, since Google has changed from
// one form to the other.
func sameDate(a, b string) bool {
	if a == b {
		return true
	}
	x, okA := draft.ParseDate(a)
	y, okB := draft.ParseDate(b)
	if min(len(a), len(b)) == len(time.DateOnly) {
		x, y = x.Truncate(day), y.Truncate(day)
	}
	return okA && okB && x.Equal(y)
}

// except returns the items of all that the sorted list others lacks.
func except(all, others []string) (rest []string) {
	for _, item := range all {
		if _, found := slices.BinarySearch(others, item); !found {
			rest = append(rest, item)
		}
	}
	return rest
}

// compareAll merges the rows of two snapshots, which are in order of id.
func compareAll(from, to *Snapshot, before, after []draft.Row) (events []*Event) {
	for len(before)+len(after) > 0 {
		var a, b *draft.Row
		if len(after) == 0 || len(before) > 0 && before[0].ID <= after[0].ID {
			a, before = &before[0], before[1:]
		}
		if len(after) > 0 && (a == nil || a.ID == after[0].ID) {
			b, after = &after[0], after[1:]
		}
		if e := compare(from, to, a, b); e != nil {
			events = append(events, e)
		}
	}
	return events
}
