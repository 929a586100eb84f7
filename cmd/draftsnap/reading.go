package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

// reading is what a command that answers from the store runs in.
type reading struct {
	reader   *report.Reader
	archive  *archive.Archive
	store    string
	internal draft.Domains
	// flags are what a suggested command needs to see the same snapshots.
	flags string
	// out and notes are stdout and stderr, with the progress bar kept off both.
	out, notes *term.Output
	buffer     *bufio.Writer
}

// read opens the store for answer, and shows its progress on a terminal.
func (e *env) read(ctx context.Context, answer func(*reading) error) error {
	a, from, err := e.wire(ctx)
	if err != nil {
		return err
	}
	e.note("Store " + a.Settings.Store + from)
	meter := &readMeter{Store: a.Store}
	r := &reading{archive: archive.New(meter), store: a.Settings.Store, internal: a.Internal, flags: e.repeatFlags("store", "query")}
	r.reader = report.NewReader(r.archive, a.Scope.Query)
	meter.start(e.stderr, r.reader)
	defer meter.stop()
	r.buffer = bufio.NewWriter(meter.before(e.stdout))
	r.out = &term.Output{Writer: r.buffer, Width: term.Width(e.stdout)}
	r.notes = &term.Output{Writer: meter.before(e.stderr), Width: term.Width(e.stderr)}

	err = answer(r)
	if errors.Is(err, report.ErrNoRuns) {
		err = r.explainNoRuns(ctx, err)
	}
	if _, ok := errors.AsType[report.UnknownMailbox](err); ok {
		err = usageError{err}
	}
	return cmp.Or(r.buffer.Flush(), err)
}

// summary returns where the words about an answer go: after it for people, and
// to stderr when stdout is for a program.
func (r *reading) summary(forProgram bool) *term.Output {
	if !forProgram {
		return r.out
	}
	_ = r.buffer.Flush() // read's own Flush repeats the error
	return r.notes
}

// failIfDamaged ends a command that has answered as far as it could.
func failIfDamaged(damage []string) error {
	const named = 3
	if len(damage) == 0 {
		return nil
	}
	return fault.New(fault.StoreDamaged, "the answer leaves out what cannot be read: %s", term.Some(damage, named))
}

// explainNoRuns tells a store with no runs from a question that none of its runs can answer.
func (r *reading) explainNoRuns(ctx context.Context, noRuns error) error {
	earliest, err := r.reader.Earliest(ctx)
	switch {
	case err != nil:
		return err
	case earliest == "":
		return fmt.Errorf("in %s %w. Name the store with --store or --project, or make a run with draftsnap export", r.store, noRuns)
	}
	return fmt.Errorf("in %s %w. Its runs begin at %s UTC", r.store, noRuns, report.When(earliest))
}
