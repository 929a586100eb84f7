package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/schollz/progressbar/v3"

	"example.com/draftsnap/export"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/term"
)

type exportCmd struct {
	Mailboxes []string `arg:"" optional:"" name:"address" help:"Export only these mailboxes."`
	Continue  runID    `name:"run" placeholder:"ID" help:"Continue this run, and try its failures again."`
	JSON      bool     `help:"Print the function's JSON reply."`
}

// runID is a run's id as it was typed. An empty one is refused, so that an unset
// shell variable does not start a new run.
type runID string

func (r *runID) UnmarshalText(text []byte) error {
	id, err := archive.ParseRunID(string(text))
	*r = runID(id)
	return err
}

func (*exportCmd) Help() string {
	return "Exit codes: 0 complete, 1 incomplete, 2 bad usage or settings, 130 interrupted. " +
		"Ctrl-C keeps the mailboxes that are finished."
}

func (c *exportCmd) Run(ctx context.Context, e *env) error {
	a, err := e.open(ctx)
	if err != nil {
		return err
	}
	settings := export.Settings(a.Settings)
	settings.Queue = "" // the terminal does the work itself
	job, err := export.Network(e.network).Open(ctx, settings)
	if err != nil {
		return err
	}
	matches := &matchPrinter{flags: a.Flags}
	job.Log = slog.New(matches)
	job.Flags = a.Flags
	bar := &progress{w: e.stderr}
	job.Progress = bar.show
	result, err := job.Run(ctx, export.Trigger{Mailboxes: c.Mailboxes, Run: string(c.Continue)})
	bar.clear()
	matches.print(e.stderr)
	if err != nil {
		return usageError{err}
	}
	if c.JSON {
		if err := writeLine(e.stdout, result); err != nil {
			return err
		}
	} else {
		printResult(e.stdout, result, a.Flags)
	}
	if result.Status != export.Complete {
		return exitFailed
	}
	return nil
}

func printResult(w io.Writer, r *export.Result, flags string) {
	fmt.Fprintf(w, "Run %s is %s: %s from %d of %s.\n",
		r.Run, r.Status, term.Count(r.Drafts, "draft", "drafts"), r.Exported, term.Count(r.Mailboxes, "mailbox", "mailboxes"))
	if r.Added+r.Changed+r.Gone > 0 {
		fmt.Fprintf(w, "Since the last snapshots: %s added, %s changed, %s gone.\n", term.Number(r.Added), term.Number(r.Changed), term.Number(r.Gone))
	}
	if r.Withheld > 0 {
		fmt.Fprintf(w, "Google withheld %s.\n", term.Count(r.Withheld, "more draft", "more drafts"))
	}
	if r.Skipped > 0 {
		fmt.Fprintf(w, "Skipped %s: excluded, suspended, archived or without Gmail.\n", term.Count(r.Skipped, "user", "users"))
	}
	listed := 0
	for _, f := range r.Failures {
		who := "The run"
		if f.Mailbox != "" {
			who = f.Mailbox
			listed++
		}
		fmt.Fprintf(w, "\n%s failed (%s): %s\n  Fix: %s\n", term.Text(who), f.Code, term.Text(f.Message), term.Text(f.Fix))
	}
	if r.Failed > listed {
		fmt.Fprintf(w, "\n%d more failed. To list them: draftsnap status %s%s\n", r.Failed-listed, r.Run, flags)
	}
	if r.Failed+r.Pending > 0 {
		fmt.Fprintf(w, "\n%d failed and %d pending. To continue: draftsnap export --run %s%s\n", r.Failed, r.Pending, r.Run, flags)
	}
}

// progress shows the plan's warning, and on a terminal a bar.
type progress struct {
	w       io.Writer
	started bool
	bar     *progressbar.ProgressBar
}

func (p *progress) show(now export.Progress) {
	if !p.started {
		p.started = true
		if now.Warning != "" {
			fmt.Fprintln(p.w, "Warning:", now.Warning)
		}
		if term.Is(p.w) && now.Due > 0 {
			p.bar = progressbar.NewOptions(now.Due, progressbar.OptionSetWriter(p.w), progressbar.OptionShowCount(),
				progressbar.OptionSetWidth(30), progressbar.OptionSetPredictTime(false), progressbar.OptionSetRenderBlankState(true),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
	}
	if p.bar != nil {
		p.bar.Describe(term.Count(now.Drafts, "draft", "drafts"))
		_ = p.bar.Set(now.Done) // a bar that cannot be drawn must not stop the export
	}
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
