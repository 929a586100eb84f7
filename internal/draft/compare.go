package draft

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"
	"strconv"
	"time"
)

// Kind is what happened to a draft between two lists.
type Kind string

// The kinds of change.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Gone    Kind = "gone"
	// Seen is a draft of a list that has nothing to be compared with.
	Seen Kind = "seen"
)

// Fate is what became of a draft that is gone.
type Fate string

// The fates. Only Gmail's own word makes a draft Sent or Discarded.
const (
	Sent      Fate = "sent"
	Discarded Fate = "discarded"
	Unknown   Fate = "unknown"
)

// List is the drafts of one mailbox at one time. The zero List is none at all,
// which differs from an empty one.
type List struct {
	// Drafts are in order of id.
	Drafts iter.Seq[Row]
	Source Source
	View   View
	// Withheld is set if Google left drafts out.
	Withheld bool
	// Fates has, by id, the drafts that are known to be sent or discarded.
	Fates map[string]Fate
}

// Change is what happened to one draft.
type Change struct {
	Kind    Kind   `json:"change"`
	Mailbox string `json:"mailbox"`
	ID      string `json:"id"`
	// Fate is set for a draft that is Gone.
	Fate Fate `json:"fate,omitempty"`
	// Fields are those that changed, under their names in a row.
	Fields            []string `json:"fields,omitempty"`
	RecipientsAdded   []string `json:"recipientsAdded,omitempty"`
	RecipientsRemoved []string `json:"recipientsRemoved,omitempty"`
	// MayBeWithheld is set for a gone draft if Google left any out of the later list.
	MayBeWithheld bool `json:"mayBeWithheld,omitzero"`
	// Draft is as it is now or, once gone, as it last was.
	Draft *Row `json:"draft"`
	// Before is the earlier row of a draft that Changed.
	Before *Row `json:"-"`
}

const (
	keyBytes     = 16
	usualKeyText = 512 // enough to stay on the stack
)

// Key is the same wherever and whenever this change is noticed. It is made of
// no content, so it gives none away.
func (c *Change) Key() string {
	d := c.Draft
	facts := [][]string{{c.Mailbox, c.ID, string(c.Kind), d.ThreadID, d.MessageID, d.Date}, d.To, d.Cc, d.Bcc}
	text := make([]byte, 0, usualKeyText)
	for _, list := range facts {
		for _, fact := range list {
			text = strconv.AppendInt(text, int64(len(fact)), 10)
			text = append(text, ':')
			text = append(text, fact...)
		}
		text = append(text, ';')
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:keyBytes])
}

// Compare yields, in order of id, what changed from one list to a later one.
// The two sources list different drafts and word them differently, so lists
// are compared only if they are of the same source.
func Compare(before, after List) iter.Seq[Change] {
	sameSource := before.Source == after.Source
	earlier := before.Drafts
	if !sameSource {
		earlier = slices.Values([]Row(nil))
	}
	return func(yield func(Change) bool) {
		for was, is := range pairByID(earlier, after.Drafts) {
			var c Change
			switch {
			case !sameSource:
				c = Change{Kind: Seen, Draft: is}
			case was == nil:
				c = Change{Kind: Added, Draft: is}
			case is == nil:
				c = Change{Kind: Gone, Draft: was, Fate: cmp.Or(after.Fates[was.ID], Unknown), MayBeWithheld: after.Withheld}
			default:
				c = Change{Kind: Changed, Draft: is, Before: was, Fields: changedFields(was, is, before.View == after.View)}
				if c.Fields == nil {
					continue
				}
				had, has := was.Recipients(), is.Recipients()
				c.RecipientsAdded = except(has, had)
				c.RecipientsRemoved = except(had, has)
			}
			c.Mailbox, c.ID = c.Draft.Mailbox, c.Draft.ID
			if !yield(c) {
				return
			}
		}
	}
}

// pairByID merges two lists that are in order of id. A row is nil where its list lacks the id.
func pairByID(left, right iter.Seq[Row]) iter.Seq2[*Row, *Row] {
	return func(yield func(*Row, *Row) bool) {
		nextLeft, stop := iter.Pull(left)
		defer stop()
		head, more := nextLeft()
		take := func() *Row {
			row := head
			head, more = nextLeft()
			return &row
		}
		for row := range right {
			for more && head.ID < row.ID {
				if !yield(take(), nil) {
					return
				}
			}
			var twin *Row
			if more && head.ID == row.ID {
				twin = take()
			}
			if !yield(twin, &row) {
				return
			}
		}
		for more {
			if !yield(take(), nil) {
				return
			}
		}
	}
}

// changedFields compares, across two views, only what both rows were given.
func changedFields(a, b *Row, sameView bool) (fields []string) {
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
	x, okA := ParseDate(a)
	y, okB := ParseDate(b)
	if min(len(a), len(b)) == len(time.DateOnly) {
		return okA && okB && x.UTC().Format(time.DateOnly) == y.UTC().Format(time.DateOnly)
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
