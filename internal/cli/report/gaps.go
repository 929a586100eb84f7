package report

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/term"
)

// periodNotes say what the runs lack of a filter's period.
func (t *timeline) periodNotes(f *Filter) (notes []string) {
	switch {
	case f.Since == "":
	case f.Since < t.oldest:
		notes = append(notes, "The period begins before the first run, so its start is not covered.")
	case f.Since >= t.newest:
		notes = append(notes, "The period begins after the last run, so no run covers it.")
	}
	var missed []string
	for _, m := range t.mailboxes {
		// One that lacks the latest run too is named by the coverage.
		if slices.ContainsFunc(m.missed, f.admitsRun) && m.latest.Snapshot != nil {
			missed = append(missed, m.address)
		}
	}
	if len(missed) > 0 {
		notes = append(notes, fmt.Sprintf("%s missed a run in the period: %s", mailboxes(len(missed)), term.Some(missed, MaxListed)))
	}
	return append(notes, t.deletionNotes(f)...)
}

// deletionNotes name the mailboxes that have lost a snapshot of a filter's
// period. That is no damage, since retention does it too, but what only that
// snapshot held is lost to the answer.
func (t *timeline) deletionNotes(f *Filter) []string {
	var deleted []string
	for _, m := range t.mailboxes {
		if slices.ContainsFunc(m.deleted, f.admitsRun) {
			deleted = append(deleted, m.address)
		}
	}
	if deleted == nil {
		return nil
	}
	return []string{snapshotDeleted + ": " + term.Some(deleted, MaxListed)}
}

const snapshotDeleted = "A snapshot was deleted, so drafts and changes may be missing"

func (f *Filter) admitsRun(run archive.RunID) bool {
	return run > f.Since && run <= cmp.Or(f.Until, endOfTime)
}
