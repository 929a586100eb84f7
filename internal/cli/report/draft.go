package report

import (
	"cmp"
	"slices"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/draft"
)

// maxLead is how much later than the audit a draft can truly be dated: a run
// can be continued for two days, and a date may be a day in any time zone.
const maxLead = 3 * day

// Draft is a draft as an audit sees it. It has no body.
type Draft struct {
	Mailbox string        `json:"mailbox"`
	ID      string        `json:"id"`
	Run     archive.RunID `json:"run"`
	Date    string        `json:"date,omitempty"`
	// AgeDays is nil if the date is absent or absurd. Such a draft is not Stale.
	AgeDays *int     `json:"ageDays"`
	Stale   bool     `json:"stale"`
	Outside []string `json:"outsideDomains"`
	To      []string `json:"toRecipients"`
	Cc      []string `json:"ccRecipients"`
	Bcc     []string `json:"bccRecipients"`
	Subject string   `json:"subject,omitempty"`
	// Fate is set for a draft that is gone.
	Fate draft.Fate `json:"fate,omitempty"`

	age time.Duration // negative if unknown
}

func (c *Criteria) assess(row *draft.Row, run archive.RunID, asOf time.Time) *Draft {
	d := &Draft{
		Mailbox: row.Mailbox, ID: row.ID, Run: run, Date: row.Date, To: row.To, Cc: row.Cc, Bcc: row.Bcc, Subject: row.Subject,
		Outside: row.Outside(c.Filter.Internal), age: -1,
	}
	date, ok := draft.ParseDate(row.Date)
	if ok && date.Sub(asOf) <= maxLead {
		d.age = max(asOf.Sub(date), 0)
		d.AgeDays = new(int(d.age / day))
		d.Stale = d.age > c.OlderThan
	}
	return d
}

// oldestFirst and newestFirst put drafts of unknown age last.
func oldestFirst(a, b *Draft) int { return cmp.Compare(b.age, a.age) }

func newestFirst(a, b *Draft) int {
	if a.AgeDays == nil || b.AgeDays == nil {
		return oldestFirst(a, b)
	}
	return cmp.Compare(a.age, b.age)
}

func lastNoticedFirst(a, b *Draft) int { return cmp.Or(cmp.Compare(b.Run, a.Run), newestFirst(a, b)) }

// Age says how old the draft is.
func (d *Draft) Age() string {
	if d.AgeDays == nil {
		return "unknown"
	}
	return days(*d.AgeDays)
}

// Addressees names the first few recipients.
func (d *Draft) Addressees() string {
	return Addressees(&draft.Row{To: d.To, Cc: d.Cc, Bcc: d.Bcc})
}

// Addressees names the first few recipients of a row, as they were typed.
func Addressees(row *draft.Row) string {
	all := slices.Concat(row.To, row.Cc, row.Bcc)
	for i := range all {
		all[i] = term.Clip(all[i], longestName)
	}
	return cmp.Or(term.Some(all, fewRecipients), "(nobody)")
}
