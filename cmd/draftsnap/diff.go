package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
)

type diffCmd struct {
	From    momentArg    `arg:"" optional:"" help:"A run id, or a UTC day such as 2027-01-31 (default: each mailbox's last snapshot but one)."`
	To      momentArg    `arg:"" optional:"" help:"Likewise (default: now)."`
	Since   *report.Span `placeholder:"AGE" help:"Compare with the snapshots of this long ago, such as 7d."`
	Mailbox mailboxArg   `placeholder:"ADDRESS" help:"Compare only this mailbox."`
	JSON    bool         `help:"Print one JSON event a line."`
}

func (*diffCmd) Help() string {
	return "A gone draft was sent or discarded; Gmail does not say which. " +
		"Exit codes: 0 with or without changes, 1 the store is damaged or has no runs, 2 bad usage or settings."
}

func (c *diffCmd) Validate() error {
	switch {
	case c.Since != nil && c.From.through != "":
		return errors.New("give FROM or --since, but not both")
	case c.To.through != "" && c.From.through > c.To.through:
		return errors.New("FROM is later than TO; give the earlier one first")
	}
	return nil
}

func (c *diffCmd) Run(ctx context.Context, e *env) error {
	return e.read(ctx, func(r *reading) error {
		if err := cmp.Or(c.From.check(ctx, r), c.To.check(ctx, r)); err != nil {
			return err
		}
		window := report.Window{From: c.From.through, To: c.To.through, Mailbox: string(c.Mailbox)}
		if c.Since != nil {
			window.From = report.Through(time.Now().Add(-time.Duration(*c.Since)))
		}
		pairing, err := r.Pair(ctx, window)
		if err != nil {
			return err
		}
		if c.Mailbox != "" && len(pairing.Pairs) == 0 && pairing.Damage == nil {
			return usageError{fmt.Errorf("%s is in none of these runs; draftsnap status latest lists the mailboxes", c.Mailbox)}
		}
		sum := diffSummary{Pairing: pairing, changes: map[report.Change]int{}, caveats: map[string][]string{}}
		for d, err := range r.Diffs(ctx, pairing.Pairs) {
			if err == nil {
				sum.add(d)
				err = c.print(r.out, d)
			}
			if err != nil {
				return err
			}
		}
		if !c.JSON {
			sum.print(r.out)
		} else if r.out.Flush() == nil {
			sum.print(r.notes)
		}
		return failIfDamaged(sum.Damage)
	})
}

func (c *diffCmd) print(w io.Writer, d *report.Diff) error {
	var rows [][]string
	for _, e := range d.Events {
		if !c.JSON {
			rows = append(rows, []string{string(e.Change), e.ID, describeEvent(e)})
		} else if err := writeLine(w, e); err != nil {
			return err
		}
	}
	if len(rows) > 0 {
		fmt.Fprintf(w, "%s, from %s to %s UTC\n", term.Text(d.Latest.Mailbox), report.When(d.From.Run), report.When(d.To.Run))
		term.Table(w, "  ", rows)
		fmt.Fprintln(w)
	}
	return nil
}

// describeEvent leads with the subject, by which a lost draft is recognised.
func describeEvent(e *report.Event) string {
	text := "to " + report.Addressees(e.Draft)
	if e.Change == report.Changed {
		text = strings.Join(e.Fields, ", ")
	}
	if len(e.RecipientsAdded) > 0 {
		text += "; added " + term.Some(e.RecipientsAdded, maxListed)
	}
	if len(e.RecipientsRemoved) > 0 {
		text += "; removed " + term.Some(e.RecipientsRemoved, maxListed)
	}
	if e.MayBeWithheld {
		text += " (or withheld by Google)"
	}
	if e.Draft.Subject != "" {
		text = `"` + term.Clip(e.Draft.Subject, 80) + `" ` + text
	}
	return text
}

type diffSummary struct {
	*report.Pairing
	changes  map[report.Change]int
	compared int
	caveats  map[string][]string // mailboxes, by what is said of them
}

func (s *diffSummary) add(d *report.Diff) {
	for _, e := range d.Events {
		s.changes[e.Change]++
	}
	for _, caveat := range d.Caveats() {
		s.caveats[caveat] = append(s.caveats[caveat], d.Latest.Mailbox)
	}
	if d.Compared() {
		s.compared++
	}
	if d.Damage != "" {
		s.Damage = append(s.Damage, d.Damage)
	}
}

func (s *diffSummary) print(w io.Writer) {
	changes := "No changes"
	if len(s.changes) > 0 {
		changes = fmt.Sprintf("%s added, %s changed, %s gone",
			term.Number(s.changes[report.Added]), term.Number(s.changes[report.Changed]), term.Number(s.changes[report.Gone]))
	}
	fmt.Fprintf(w, "%s; %s compared.\n", changes, term.Count(s.compared, "mailbox", "mailboxes"))
	if len(s.Dropped) > 0 {
		s.caveats["No longer configured"] = s.Dropped
	}
	for _, caveat := range slices.Sorted(maps.Keys(s.caveats)) {
		fmt.Fprintf(w, "%s: %s\n", term.Text(caveat), term.Text(term.Some(s.caveats[caveat], maxListed)))
	}
	if s.Narrowed {
		fmt.Fprintln(w, "No recent run is of all mailboxes, so some may be left out.")
	}
	fmt.Fprintf(w, "The latest run is of %s UTC.\n", report.When(s.Latest))
}
