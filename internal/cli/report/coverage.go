package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// GapKind says how a mailbox falls short of having a current snapshot.
type GapKind string

// The kinds of gap, the gravest first.
const (
	GapUnreadable   GapKind = "unreadable"
	GapMissing      GapKind = "missing"
	GapOutOfDate    GapKind = "out of date"
	GapSkipped      GapKind = "skipped"
	GapUnconfigured GapKind = "no longer configured"
	GapForgotten    GapKind = "forgotten"
)

var gapKinds = []GapKind{GapUnreadable, GapMissing, GapOutOfDate, GapSkipped, GapUnconfigured, GapForgotten}

// Gap is a mailbox without a current snapshot.
type Gap struct {
	Kind    GapKind `json:"kind"`
	Mailbox string  `json:"mailbox"`
	Reason  string  `json:"reason,omitempty"`
	// Run has the older snapshot that is counted instead, if there is one.
	Run archive.RunID `json:"run,omitempty"`
}

// Coverage is what an audit rests on, and what it lacks.
type Coverage struct {
	AsOf time.Time `json:"asOf"`
	// Complete is set if every mailbox that should have a current snapshot has
	// one, and nothing is withheld or damaged.
	Complete bool `json:"complete"`
	// Current of the Mailboxes that any run knows have no Gap.
	Mailboxes int            `json:"mailboxes"`
	Current   int            `json:"current"`
	Gaps      []Gap          `json:"gaps"`
	Withheld  draft.Withheld `json:"withheld"`
	Damage    []string       `json:"damage"`
	// Narrowed is set if no run was of all mailboxes.
	Narrowed bool           `json:"narrowed"`
	Query    string         `json:"query"`
	Sources  []draft.Source `json:"sources"`
	Views    []draft.View   `json:"views"`
	// Runs are those whose snapshots are counted, oldest first.
	Runs []archive.RunID `json:"runs"`
}

// gap has no Kind if the mailbox's snapshot is current.
func (h *holding) gap(asOf time.Time, maxAge time.Duration) Gap {
	g := Gap{Mailbox: h.latest.Mailbox, Reason: h.latest.Why()}
	if h.snapshot != nil && h.damage == "" {
		g.Run = h.snapshot.Run
	}
	switch {
	case h.damage != "":
		g.Kind, g.Reason = GapUnreadable, ""
	case h.snapshot == nil && h.forgotten && (!h.configured || h.latest.Outcome == Forgotten):
		g.Kind, g.Reason = GapForgotten, ""
	case !h.configured:
		g.Kind, g.Reason = GapUnconfigured, ""
	case h.latest.Outcome == archive.Skipped:
		g.Kind = GapSkipped
	case h.snapshot == nil:
		g.Kind = GapMissing
	case h.latest.Snapshot == nil:
		g.Kind = GapOutOfDate
	case maxAge > 0 && asOf.Sub(g.Run.Time()) > maxAge:
		g.Kind, g.Reason = GapOutOfDate, "no run for over "+Span(maxAge).String()
	}
	return g
}

func (s *survey) coverage(query string, asOf time.Time, maxAge time.Duration) Coverage {
	c := Coverage{AsOf: asOf, Complete: s.whole, Narrowed: !s.whole, Query: query, Mailboxes: len(s.holdings), Withheld: draft.Withheld{}, Damage: s.damage}
	for _, h := range s.holdings {
		g := h.gap(asOf, maxAge)
		if g.Kind == "" {
			c.Current++
		} else {
			c.Gaps = append(c.Gaps, g)
			c.Complete = c.Complete && (g.Kind == GapSkipped || !h.configured)
		}
		if h.damage != "" {
			c.Damage = append(c.Damage, h.damage)
		} else if used := h.snapshot; used != nil {
			c.Runs, c.Sources, c.Views = with(c.Runs, used.Run), with(c.Sources, used.Source), with(c.Views, used.View)
			for reason, n := range used.Withheld {
				c.Withheld[reason] += n
			}
		}
	}
	c.Complete = c.Complete && c.Current > 0 && c.Withheld.Total() == 0 && len(c.Damage) == 0
	slices.SortStableFunc(c.Gaps, func(a, b Gap) int {
		return cmp.Or(slices.Index(gapKinds, a.Kind)-slices.Index(gapKinds, b.Kind), strings.Compare(a.Reason, b.Reason))
	})
	return c
}

// with adds an item to a sorted set.
func with[T cmp.Ordered](set []T, item T) []T {
	if i, found := slices.BinarySearch(set, item); !found {
		return slices.Insert(set, i, item)
	}
	return set
}
