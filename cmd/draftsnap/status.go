package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

// maxListed is how many mailboxes a summary names.
const maxListed = 10

type statusCmd struct {
	Target runArg      `arg:"" optional:"" name:"run" help:"List every mailbox of this run: an id, or latest."`
	MaxAge report.Span `placeholder:"AGE" help:"Fail if the run is older than this, such as 26h."`
	Limit  countArg    `default:"7" placeholder:"N" help:"How many runs to list (default: 7)."`
	JSON   bool        `help:"Print one JSON object."`
}

func (*statusCmd) Help() string {
	return "Exit codes: 0 all is well, 1 the latest run is incomplete, too old or absent, 2 bad usage or settings."
}

func (c *statusCmd) Run(ctx context.Context, e *env) error {
	return e.read(ctx, func(r *reading) error {
		run, err := c.Target.resolve(ctx, r)
		if err != nil {
			return err
		}
		var s *report.Status
		if run == "" {
			s, err = r.Status(ctx, int(c.Limit), time.Duration(c.MaxAge))
		} else if s, err = r.RunStatus(ctx, run, time.Duration(c.MaxAge)); errors.Is(err, fs.ErrNotExist) {
			return unknownRun(run)
		}
		if err != nil {
			return err
		}
		if c.JSON {
			err = writeLine(r.out, s)
		} else {
			printStatus(r.out, s, run != "")
		}
		if err == nil && len(s.Alarms) > 0 {
			return exitFailed
		}
		return err
	})
}

func printStatus(w io.Writer, s *report.Status, everyMailbox bool) {
	rows := [][]string{{"RUN", "AGE", "STATUS", "EXPORTED", "DRAFTS", "NOTES"}}
	for _, run := range s.Runs {
		rows = append(rows, []string{string(run.ID), report.Span(time.Since(run.ID.Time())).String(), string(run.Status),
			term.Number(run.Exported) + " of " + term.Number(run.Mailboxes), term.Number(run.Drafts), runNotes(run)})
	}
	term.Table(w, "", rows)
	for _, run := range s.Runs {
		if everyMailbox {
			printStandings(w, run.Standings)
		} else if run.Status == report.Incomplete && len(run.Standings) > 0 {
			printStandings(w, run.Standings[:min(len(run.Standings), maxListed)])
			if rest := len(run.Standings) - maxListed; rest > 0 {
				fmt.Fprintf(w, "  and %s more, which status %s lists\n", term.Number(rest), run.ID)
			}
		}
		printFixes(w, run.Standings)
	}
	if len(s.Alarms) > 0 {
		fmt.Fprintln(w)
	}
	for _, alarm := range s.Alarms {
		fmt.Fprintln(w, term.Text(alarm))
	}
}

func runNotes(run *report.Run) string {
	var notes []string
	for _, c := range []struct {
		n    int
		what string
	}{
		{run.Failed, "failed"}, {run.Pending, "pending"}, {run.Deleted, "deleted"},
		{run.Skipped, "skipped"}, {run.Forgotten, "forgotten"}, {run.Withheld, "withheld"},
	} {
		if c.n > 0 {
			notes = append(notes, term.Number(c.n)+" "+c.what)
		}
	}
	if run.Narrowed {
		notes = append(notes, "chosen mailboxes only")
	}
	if run.Query != "" {
		notes = append(notes, "query "+strconv.Quote(term.Clip(run.Query, 40)))
	}
	return strings.Join(notes, ", ")
}

func printStandings(w io.Writer, standings []report.Standing) {
	rows := [][]string{{"MAILBOX", "OUTCOME", "DRAFTS", "WHY"}}
	for _, s := range standings {
		drafts, why := "-", s.Reason
		switch {
		case s.Snapshot != nil:
			if drafts = term.Number(s.Snapshot.Drafts); s.Snapshot.Withheld.Total() > 0 {
				why = "Google withheld " + report.Reasons(s.Snapshot.Withheld)
			}
		case s.Failure != nil:
			why = string(s.Code) + ": " + s.Message
		case s.Outcome == archive.Pending:
			why = "not reached yet, or cut short"
		case s.Outcome == report.Deleted:
			why = "exported, and the snapshot is no longer there"
		}
		rows = append(rows, []string{s.Mailbox, string(s.Outcome), drafts, why})
	}
	if len(standings) > 0 {
		fmt.Fprintln(w)
		term.Table(w, "  ", rows)
	}
}

// printFixes gives one fix for each code, however many mailboxes share it.
func printFixes(w io.Writer, standings []report.Standing) {
	fixed := map[fault.Code]bool{}
	for _, s := range standings {
		if s.Failure != nil && !fixed[s.Code] {
			fixed[s.Code] = true
			fmt.Fprintf(w, "\nFix for %s: %s\n", term.Text(string(s.Code)), term.Text(s.Fix))
		}
	}
}
