package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
)

type showCmd struct {
	ID      string     `arg:"" name:"draft-id" help:"An id from diff or report."`
	Mailbox mailboxArg `placeholder:"ADDRESS" help:"Look only in this mailbox, which is faster."`
	JSON    bool       `help:"Print one JSON object for each mailbox that has the id."`
}

func (*showCmd) Help() string {
	return "The subject and body are there only if a run with --view full saw the draft. " +
		"Exit codes: 0 found, 1 not found or the store is damaged, 2 bad usage or settings."
}

func (c *showCmd) Run(ctx context.Context, e *env) error {
	return e.read(ctx, func(r *reading) error {
		found, damage, err := r.History(ctx, c.ID, string(c.Mailbox))
		if err != nil {
			return err
		}
		if len(found)+len(damage) == 0 {
			return fmt.Errorf("no snapshot of %s has the draft %.80q; draftsnap diff and draftsnap report --csv list ids", cmp.Or(c.Mailbox, "any mailbox"), c.ID)
		}
		for i, h := range found {
			if c.JSON {
				err = cmp.Or(err, writeLine(r.out, h))
				continue
			}
			if i > 0 {
				fmt.Fprintln(r.out)
			}
			printHistory(r.out, h)
		}
		return cmp.Or(err, failIfDamaged(damage))
	})
}

func printHistory(w io.Writer, h *report.History) {
	fmt.Fprintf(w, "Draft %s of %s\n", term.Text(h.ID), term.Text(h.Mailbox))
	var rows [][]string
	for _, e := range h.Events {
		text := describeEvent(e)
		if e.Change == report.Unlisted {
			text = "the source changed, and the new one does not list it"
		}
		rows = append(rows, []string{report.When(e.To) + " UTC", string(e.Change), text})
	}
	term.Table(w, "  ", rows)

	fmt.Fprintf(w, "\nAs last seen, in run %s:\n", h.LastSeen)
	for _, header := range [][2]string{
		{"To", strings.Join(h.Draft.To, ", ")}, {"Cc", strings.Join(h.Draft.Cc, ", ")}, {"Bcc", strings.Join(h.Draft.Bcc, ", ")},
		{"Date", cmp.Or(h.Draft.Date, "unknown")},
	} {
		if header[1] != "" {
			fmt.Fprintf(w, "%s: %s\n", header[0], term.Text(header[1]))
		}
	}
	if h.Content == nil {
		fmt.Fprintln(w, "\nIts subject and body were never stored. Only runs with --view full keep them.")
		return
	}
	if h.ContentRun != h.LastSeen {
		fmt.Fprintf(w, "\nAs last stored in full, in run %s:\n", h.ContentRun)
	}
	body := cmp.Or(h.Content.PlaintextBody, h.Content.HTMLBody, "(no body)")
	fmt.Fprintf(w, "Subject: %s\n\n%s\n", term.Text(h.Content.Subject), strings.TrimRight(term.Lines(body), "\n"))
}
