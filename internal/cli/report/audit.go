package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// Criteria say what an audit looks at, and what it calls stale or outside.
type Criteria struct {
	// Through is the newest run to admit. Ages end at its time.
	Through archive.RunID
	// MaxAge is how old a snapshot can be and still be current; 0 is any age.
	MaxAge    time.Duration
	OlderThan time.Duration
	// Internal, if empty, is the mailboxes' own domains that are not public.
	Internal draft.Domains
	// Top is the length of each list.
	Top int
	// Visit, if not nil, sees every draft, in order of mailbox and id.
	Visit func(*Draft) error
}

// Audit is what is sitting in drafts, by each mailbox's latest snapshot.
type Audit struct {
	Coverage Coverage `json:"coverage"`
	// OlderThanDays and Internal are the criteria for Stale and Outside.
	OlderThanDays float64       `json:"olderThanDays"`
	Internal      draft.Domains `json:"internal"`
	Counts
	UnknownAge int      `json:"unknownAge"`
	Ages       []AgeBin `json:"ages"`
	Trend      []Point  `json:"trend"`
	// OldestStale and OldestOutside are the first of those drafts.
	OldestStale   []*Draft `json:"oldestStale"`
	OldestOutside []*Draft `json:"oldestOutside"`
	// Domains counts the outside domains, of which TopDomains have the most drafts.
	Domains      int             `json:"domains"`
	TopDomains   []*DomainCount  `json:"topDomains"`
	TopMailboxes []*MailboxCount `json:"topMailboxes"`
}

// Counts are numbers of drafts.
type Counts struct {
	Drafts  int `json:"drafts"`
	Stale   int `json:"stale"`
	Outside int `json:"outside"`
}

// MailboxCount is the drafts of one mailbox.
type MailboxCount struct {
	Mailbox string `json:"mailbox"`
	Counts
}

// DomainCount is the drafts to one outside domain, and the mailboxes they are in.
type DomainCount struct {
	Domain    string `json:"domain"`
	Drafts    int    `json:"drafts"`
	Mailboxes int    `json:"mailboxes"`

	lastMailbox string
}

// AgeBin counts the drafts that are at least FromDays old, up to the next bin.
type AgeBin struct {
	Label    string `json:"label"`
	FromDays int    `json:"fromDays"`
	Drafts   int    `json:"drafts"`
}

func newAgeBins() []AgeBin {
	return []AgeBin{
		{Label: "Under a week"},
		{Label: "7 to 29 days", FromDays: 7},
		{Label: "30 to 89 days", FromDays: 30},
		{Label: "90 to 364 days", FromDays: 90},
		{Label: "A year or more", FromDays: 365},
	}
}

type auditor struct {
	Criteria
	audit     Audit
	domains   map[string]*DomainCount
	mailboxes []*MailboxCount
}

// Audit reads each mailbox's latest snapshot. It holds only a few at a time.
func (r *Reader) Audit(ctx context.Context, c Criteria) (*Audit, error) {
	s, err := r.survey(ctx, c.Through)
	if err != nil {
		return nil, err
	}
	if len(c.Internal) == 0 {
		c.Internal = draft.OwnDomains(maps.Keys(s.byMailbox))
	}
	a := &auditor{Criteria: c, domains: map[string]*DomainCount{}}
	a.audit = Audit{OlderThanDays: c.OlderThan.Hours() / 24, Internal: c.Internal, Ages: newAgeBins(), Trend: s.trend}
	read := func(ctx context.Context, h *holding) ([]*Draft, error) { return r.assess(ctx, h, &c) }
	for found, err := range inOrder(ctx, each(s.holdings), mailboxesAtOnce, read) {
		if err == nil {
			err = a.addMailbox(found)
		}
		if err != nil {
			return nil, err
		}
	}
	a.audit.Coverage = s.coverage(r.Query, c.Through.Time(), c.MaxAge)
	a.audit.Domains = len(a.domains)
	a.audit.TopDomains = a.topDomains()
	slices.SortStableFunc(a.mailboxes, func(x, y *MailboxCount) int { return y.Drafts - x.Drafts })
	a.audit.TopMailboxes = a.mailboxes[:min(c.Top, len(a.mailboxes))]
	a.audit.OldestStale, a.audit.OldestOutside = oldest(a.audit.OldestStale, c.Top), oldest(a.audit.OldestOutside, c.Top)
	return &a.audit, nil
}

func (r *Reader) assess(ctx context.Context, h *holding, c *Criteria) ([]*Draft, error) {
	if h.snapshot == nil {
		return nil, nil
	}
	rows, err := r.rows(ctx, h.latest.Mailbox, h.snapshot)
	if archive.Unreadable(err) {
		h.damage = err.Error()
		return nil, nil
	}
	found, asOf := make([]*Draft, len(rows)), c.Through.Time()
	for i := range rows {
		found[i] = c.assess(&rows[i], h.snapshot.Run, asOf)
	}
	return found, err
}

func (a *auditor) addMailbox(found []*Draft) error {
	if len(found) == 0 {
		return nil
	}
	m := &MailboxCount{Mailbox: found[0].Mailbox}
	a.mailboxes = append(a.mailboxes, m)
	for _, d := range found {
		m.count(d)
		a.add(d)
		if a.Visit != nil {
			if err := a.Visit(d); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Counts) count(d *Draft) {
	if c.Drafts++; d.Stale {
		c.Stale++
	}
	if len(d.Outside) > 0 {
		c.Outside++
	}
}

func (a *auditor) add(d *Draft) {
	if a.audit.count(d); d.AgeDays == nil {
		a.audit.UnknownAge++
	} else {
		bin := len(a.audit.Ages) - 1
		for a.audit.Ages[bin].FromDays > *d.AgeDays {
			bin--
		}
		a.audit.Ages[bin].Drafts++
	}
	if d.Stale {
		a.audit.OldestStale = a.shortlist(a.audit.OldestStale, d)
	}
	if len(d.Outside) > 0 {
		a.audit.OldestOutside = a.shortlist(a.audit.OldestOutside, d)
	}
	for _, domain := range d.Outside {
		c := a.domains[domain]
		if c == nil {
			c = &DomainCount{Domain: domain}
			a.domains[domain] = c
		}
		if c.Drafts++; c.lastMailbox != d.Mailbox {
			c.Mailboxes, c.lastMailbox = c.Mailboxes+1, d.Mailbox
		}
	}
}

// shortlist adds d to a list that is cut back to the oldest whenever it doubles.
func (a *auditor) shortlist(list []*Draft, d *Draft) []*Draft {
	if list = append(list, d); len(list)/2 > a.Top {
		return oldest(list, a.Top)
	}
	return list
}

func (a *auditor) topDomains() []*DomainCount {
	all := slices.SortedFunc(maps.Values(a.domains), func(x, y *DomainCount) int {
		return cmp.Or(y.Drafts-x.Drafts, strings.Compare(x.Domain, y.Domain))
	})
	return all[:min(a.Top, len(all))]
}
