package report

import (
	"fmt"
	"math"
	"strings"

	"example.com/draftsnap/internal/cli/term"
)

// The sentences here are shared, so that every format says the same.

// Headline says in one sentence how far the audit can be trusted.
func (c *Coverage) Headline() string {
	switch {
	case !c.Complete:
		return "Drafts may be missing: " + strings.Join(c.shortfalls(), "; ") + "."
	case c.Current == 1:
		return "Nothing is missing: the one mailbox to export is up to date."
	}
	return "Nothing is missing: all " + mailboxes(c.Current) + " to export are up to date."
}

// shortfalls are the reasons why coverage is not complete.
func (c *Coverage) shortfalls() (reasons []string) {
	switch {
	case c.lacking > 0:
		reasons = append(reasons, fmt.Sprintf("no current snapshot for %s of %s", term.Number(c.lacking), mailboxes(c.lacking+c.Current)))
	case c.Current == 0:
		reasons = append(reasons, "no mailbox is being exported")
	}
	if c.Narrowed {
		reasons = append(reasons, "no run was of all mailboxes")
	}
	if c.Withheld.Total() > 0 {
		reasons = append(reasons, "Google withheld "+drafts(c.Withheld.Total()))
	}
	if len(c.Damage) > 0 {
		reasons = append(reasons, "the store is damaged")
	}
	return reasons
}

// Warnings are what the audit lacks, other than its gaps.
func (c *Coverage) Warnings() (lines []string) {
	if c.Query != "" {
		lines = append(lines, fmt.Sprintf("Only drafts that match %q are counted.", c.Query))
	}
	if c.Filter != "" {
		lines = append(lines, "Only drafts "+c.Filter+" are counted.")
	}
	if c.Narrowed {
		lines = append(lines, "Every run was of chosen mailboxes, so others may be configured that no run knows.")
	}
	if c.Withheld.Total() > 0 {
		lines = append(lines, fmt.Sprintf("Drafts that Google withheld (%s) are not counted, and may be to outside domains.", Reasons(c.Withheld)))
	}
	if len(c.Damage) > 0 {
		lines = append(lines, term.Some(c.Damage, fewNames)+". To see all damage: draftsnap verify")
	}
	return lines
}

// Basis names the source, view, query and runs.
func (c *Coverage) Basis() string {
	query := "no query"
	if c.Query != "" {
		query = fmt.Sprintf("query %q", c.Query)
	}
	n := len(c.Runs)
	if n == 0 {
		return "No snapshot, " + query + "."
	}
	runs := "run " + string(c.Runs[0])
	if n > 1 {
		runs = fmt.Sprintf("%d runs from %s to %s", n, c.Runs[0], c.Runs[n-1])
	}
	return fmt.Sprintf("Source %s, view %s, %s, %s.", joined(c.Sources, " and "), joined(c.Views, " and "), query, runs)
}

func joined[T ~string](items []T, separator string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, separator)
}

// GapGroup is the mailboxes with one kind of gap, for one reason.
type GapGroup struct {
	Title     string
	Mailboxes []string
}

// Groups keeps the gaps readable when thousands of mailboxes fail alike.
func (c *Coverage) Groups() (groups []GapGroup) {
	var names []string
	for i, g := range c.Gaps {
		name := g.Mailbox
		if g.Run != "" {
			name += " (counted as of " + Day(g.Run) + ")"
		}
		names = append(names, name)
		next := i + 1
		if next == len(c.Gaps) || c.Gaps[next].Kind != g.Kind || c.Gaps[next].Reason != g.Reason {
			groups = append(groups, GapGroup{mailboxes(len(names)) + " " + g.describe(), names})
			names = nil
		}
	}
	return groups
}

func (g *Gap) describe() string {
	if g.Reason == "" {
		return string(g.Kind)
	}
	return fmt.Sprintf("%s (%s)", g.Kind, g.Reason)
}

// StaleRule says which drafts are stale.
func (a *Audit) StaleRule() string {
	return "older than " + Span(math.Round(a.OlderThanDays*float64(day))).String()
}

// OutsideRule says which drafts are to an outside domain.
func (a *Audit) OutsideRule() string {
	if len(a.Internal) == 0 {
		return "to anyone else, since no domain is internal"
	}
	return "to domains outside " + term.Some(a.Internal, MaxListed)
}
