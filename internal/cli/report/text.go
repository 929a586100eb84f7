package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/draftsnap/internal/cli/term"
)

// WriteText writes the audit for a terminal, naming at most top mailboxes for
// each kind of gap.
func (a *Audit) WriteText(w io.Writer, top int) {
	c := &a.Coverage
	fmt.Fprintf(w, "Drafts as of %s UTC\n\n%s\n", minute(c.AsOf), c.Headline())
	for _, g := range c.Groups() {
		fmt.Fprintf(w, "  %s: %s\n", term.Text(g.Title), term.Text(term.Some(g.Mailboxes, top)))
	}
	for _, line := range append(c.Warnings(), c.Basis()) {
		fmt.Fprintf(w, "  %s\n", term.Text(line))
	}

	fmt.Fprintf(w, "\n%s\n", drafts(a.Drafts))
	term.Table(w, "  ", [][]string{
		{term.Number(a.Stale), a.StaleRule()},
		{term.Number(a.Outside), a.OutsideRule()},
		{term.Number(a.UnknownAge), "of unknown age"},
	})

	writeDrafts(w, "Stale drafts", a.OldestStale, a.Stale, "TO", (*Draft).Addressees)
	writeDrafts(w, "Drafts to outside domains", a.OldestOutside, a.Outside, "OUTSIDE", func(d *Draft) string { return term.Some(d.Outside, 3) })

	rows := [][]string{{"DOMAIN", "DRAFTS", "MAILBOXES"}}
	for _, d := range a.TopDomains {
		rows = append(rows, []string{term.Clip(d.Domain, 60), term.Number(d.Drafts), term.Number(d.Mailboxes)})
	}
	writeSection(w, "Top outside domains", rows)

	rows = [][]string{{"MAILBOX", "DRAFTS", "STALE", "OUTSIDE"}}
	for _, m := range a.TopMailboxes {
		rows = append(rows, []string{m.Mailbox, term.Number(m.Drafts), term.Number(m.Stale), term.Number(m.Outside)})
	}
	writeSection(w, "Top mailboxes", rows)
}

func writeDrafts(w io.Writer, title string, list []*Draft, total int, column string, cell func(*Draft) string) {
	rows := [][]string{{"AGE", "MAILBOX", "ID", column, ""}}
	if slices.ContainsFunc(list, func(d *Draft) bool { return d.Subject != "" }) {
		rows[0][4] = "SUBJECT"
	}
	for _, d := range list {
		rows = append(rows, []string{d.Age(), d.Mailbox, d.ID, cell(d), term.Clip(strings.TrimSpace(d.Subject), 50)})
	}
	if len(list) < total {
		title += fmt.Sprintf(" (the oldest %s of %s; --csv gives all)", term.Number(len(list)), term.Number(total))
	}
	writeSection(w, title, rows)
}

// writeSection leaves out a table that has only its heading.
func writeSection(w io.Writer, title string, rows [][]string) {
	if len(rows) > 1 {
		fmt.Fprintf(w, "\n%s\n", title)
		term.Table(w, "  ", rows)
	}
}
