package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
)

type verifyCmd struct {
	Target runArg `arg:"" optional:"" name:"run" help:"Check only this run: an id, or latest."`
	JSON   bool   `help:"Print one JSON object."`
}

func (*verifyCmd) Help() string {
	return "What draftsnap forget deleted, or what is past the retention in the plans, is not damage. " +
		"Exit codes: 0 sound, 1 a problem was found or there are no runs, 2 bad usage or settings."
}

func (c *verifyCmd) Run(ctx context.Context, e *env) error {
	return e.read(ctx, func(r *reading) error {
		run, err := c.Target.resolve(ctx, r)
		if err != nil {
			return err
		}
		v, err := r.archive.Verify(ctx, run)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return unknownRun(run)
		case err != nil:
			return err
		case v.Runs == 0 && len(v.Problems) == 0:
			return report.ErrNoRuns // a misspelt store must not pass
		case c.JSON:
			err = writeLine(r.out, v)
		default:
			printVerdict(r.out, v)
		}
		if err == nil && len(v.Problems) > 0 {
			return exitFailed
		}
		return err
	})
}

func printVerdict(w io.Writer, v *archive.Verdict) {
	for _, p := range v.Problems {
		fmt.Fprintln(w, term.Text(p.String()))
	}
	found := "No problems"
	if len(v.Problems) > 0 {
		found = "\n" + term.Count(len(v.Problems), "problem", "problems")
	}
	fmt.Fprintf(w, "%s in %s. Sound: %s with %s (%s).\n", found, term.Count(v.Runs, "run", "runs"),
		snapshots(v.Snapshots), term.Count(v.Drafts, "draft", "drafts"), term.Count(int(v.Bytes), "byte", "bytes"))
	if v.Forgotten > 0 {
		fmt.Fprintf(w, "Deleted by draftsnap forget: %s.\n", snapshots(v.Forgotten))
	}
	if v.Expired > 0 {
		fmt.Fprintf(w, "Past retention and deleted: %s.\n", snapshots(v.Expired))
	}
}

func snapshots(n int) string { return term.Count(n, "snapshot", "snapshots") }
