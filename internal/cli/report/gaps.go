package report

import (
	"fmt"
	"slices"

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
	missed := t.addresses(func(m *mailbox) bool {
		// One that lacks the latest run too is named by the coverage.
		return slices.ContainsFunc(m.missed, f.admitsRun) && m.latest.Snapshot != nil
	})
	if len(missed) > 0 {
		notes = append(notes, fmt.Sprintf("%s missed a run in the period: %s", mailboxes(len(missed)), term.Some(missed, MaxListed)))
	}
	return append(notes, t.deletionNotes(f)...)
}

// deletionNotes name the mailboxes that have lost a snapshot of a filter's
// period. That is no damage, since retention does it too, but what only that
// snapshot held is lost to the answer.
func (t *timeline) deletionNotes(f *Filter) []string {
	deleted := t.addresses(func(m *mailbox) bool { return slices.ContainsFunc(m.deleted, f.admitsRun) })
	if deleted == nil {
		return nil
	}
	return []string{snapshotDeleted + ": " + term.Some(deleted, MaxListed)}
}

const snapshotDeleted = "A snapshot was deleted, so drafts and changes may be missing"

// addresses returns those of the mailboxes that are chosen.
func (t *timeline) addresses(chosen func(*mailbox) bool) (addresses []string) {
	for _, m := range t.mailboxes {
		if chosen(m) {
			addresses = append(addresses, m.address)
		}
	}
	return addresses
}
