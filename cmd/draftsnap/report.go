package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
)

type reportCmd struct {
	AsOf      momentArg   `placeholder:"DATE" help:"Report as at the end of this UTC day, or at this time or run."`
	OlderThan report.Span `default:"30d" placeholder:"AGE" help:"The age at which a draft is stale (default: 30d)."`
	MaxAge    report.Span `default:"2d" placeholder:"AGE" help:"The age at which a snapshot is out of date (default: 2d)."`
	Top       countArg    `default:"10" placeholder:"N" help:"The length of each list (default: 10)."`
	JSON      bool        `xor:"format" help:"Print one JSON object."`
	CSV       bool        `xor:"format" help:"Print the coverage and every draft, for a spreadsheet."`
	HTML      *string     `xor:"format" placeholder:"FILE" help:"Write one self-contained web page; - is stdout."`
}

func (*reportCmd) Help() string {
	return "It reads each mailbox's latest snapshot, and says first who and what is missing. " +
		"Exit codes: 0 written, 1 the store is damaged or has no runs, 2 bad usage or settings."
}

func (c *reportCmd) criteria() report.Criteria {
	criteria := report.Criteria{MaxAge: time.Duration(c.MaxAge), OlderThan: time.Duration(c.OlderThan), Top: int(c.Top)}
	if criteria.Through = report.Through(time.Now()); c.AsOf.through != "" {
		criteria.Through = min(criteria.Through, c.AsOf.through)
	}
	return criteria
}

func (c *reportCmd) Run(ctx context.Context, e *env) error {
	criteria := c.criteria()
	sheet := report.NewSheet()
	if c.CSV {
		criteria.Visit = sheet.Add
	}
	return e.read(ctx, func(r *reading) error {
		if err := c.AsOf.check(ctx, r); err != nil {
			return err
		}
		criteria.Internal = r.internal
		audit, err := r.Audit(ctx, criteria)
		if err != nil {
			return err
		}
		switch {
		case c.JSON:
			err = writeLine(r.out, audit)
		case c.CSV:
			err = sheet.Write(r.out, audit)
		case c.HTML != nil:
			err = writePage(r, *c.HTML, audit)
		default:
			audit.WriteText(r.out, criteria.Top)
		}
		if err != nil {
			return err
		}
		return failIfDamaged(audit.Coverage.Damage)
	})
}

// writePage makes a file as private as the snapshots that it is drawn from.
func writePage(r *reading, file string, audit *report.Audit) error {
	if file == "-" {
		return audit.WriteHTML(r.out)
	}
	var page bytes.Buffer
	if err := audit.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(file, page.Bytes(), 0o600); err != nil {
		return fmt.Errorf("%w; give --html a file in a folder that you can write to", err)
	}
	fmt.Fprintf(r.out, "%s\nWrote %s\n", audit.Coverage.Headline(), term.Text(file))
	return nil
}
