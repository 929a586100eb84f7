package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/draft"
)

// The sentences here are shared, so that every format says the same.

// Headline says in one sentence how far the audit can be trusted.
func (c *Coverage) Headline() string {
	state := "complete"
	if !c.Complete {
		state = "partial"
	}
	facts := term.Number(c.Current) + " of " + mailboxes(c.Mailboxes) + " up to date"
	if n := c.Withheld.Total(); n > 0 {
		facts += ", " + drafts(n) + " withheld"
	}
	if len(c.Damage) > 0 {
		facts += ", damage in the store"
	}
	return "Coverage is " + state + ": " + facts + "."
}

// Warnings are what the audit lacks, other than its gaps.
func (c *Coverage) Warnings() (lines []string) {
	if c.Query != "" {
		lines = append(lines, fmt.Sprintf("Only drafts that match %q are counted.", c.Query))
	}
	if c.Narrowed {
		lines = append(lines, "Every run was of chosen mailboxes, so others may be configured that no run knows.")
	}
	if c.Withheld.Total() > 0 {
		lines = append(lines, fmt.Sprintf("Drafts that Google withheld (%s) are not counted, and may be to outside domains.", Reasons(c.Withheld)))
	}
	if len(c.Damage) > 0 {
		lines = append(lines, "Run draftsnap verify: "+term.Some(c.Damage, 2)+".")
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
	return fmt.Sprintf("Source %s, view %s, %s, %s.", joined(c.Sources), joined(c.Views), query, runs)
}

func joined[T draft.Source | draft.View](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, " and ")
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
		if names = append(names, g.Mailbox); g.Run != "" {
			names[len(names)-1] += " (counted as of " + g.Run.Time().Format(time.DateOnly) + ")"
		}
		if next := i + 1; next == len(c.Gaps) || c.Gaps[next].Kind != g.Kind || c.Gaps[next].Reason != g.Reason {
			groups, names = append(groups, GapGroup{mailboxes(len(names)) + " " + g.describe(), names}), nil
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
	return "to domains outside " + term.Some(a.Internal, 5)
}
