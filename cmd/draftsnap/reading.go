package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

// reading is what a command that answers from the store runs in.
type reading struct {
	*report.Reader
	archive  *archive.Archive
	store    string
	internal draft.Domains
	// out and notes are stdout and stderr, with the progress line kept off both.
	out   *bufio.Writer
	notes io.Writer
}

// read opens the store for answer, and shows its progress on a terminal.
func (e *env) read(ctx context.Context, answer func(*reading) error) error {
	a, err := e.open(ctx)
	if err != nil {
		return err
	}
	meter := newReadMeter(a.Store, e.stderr)
	defer meter.stop()
	r := &reading{archive: archive.New(meter), store: a.Settings.Store, internal: a.Internal, out: bufio.NewWriter(meter.before(e.stdout)), notes: meter.before(e.stderr)}
	if r.Reader, err = report.Open(ctx, r.archive, a.Scope.Query); err == nil {
		err = answer(r)
	}
	if errors.Is(err, report.ErrNoRuns) {
		err = fmt.Errorf("in %s %w. Name the store with --store or --project, or make a run with draftsnap export", r.store, err)
	}
	return cmp.Or(r.out.Flush(), err)
}

// failIfDamaged ends a command that has answered as far as it could.
func failIfDamaged(damage []string) error {
	if len(damage) == 0 {
		return nil
	}
	return fault.New(fault.StoreDamaged, "the answer leaves out what cannot be read: %s", term.Some(damage, 3))
}
