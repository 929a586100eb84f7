package report_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/draft"
)

// lines tells diffs in a line for each event and caveat.
func lines(diffs []*report.Diff) (told []string) {
	for _, d := range diffs {
		who, _, _ := strings.Cut(d.Mailbox, "@")
		for _, e := range d.Events {
			told = append(told, strings.Join(slices.Concat([]string{who, report.Word(e), e.ID}, e.Fields), " "))
		}
		for _, caveat := range d.Caveats {
			told = append(told, who+": "+caveat)
		}
	}
	return told
}

func edit(row draft.Row, change func(*draft.Row)) draft.Row {
	change(&row)
	return row
}

func TestDiff(t *testing.T) {
	one, two := row("1", "a@example.org"), row("2")
	const revoked = ": No snapshot in the latest run (failed: token_revoked)"
	tests := map[string]struct {
		tell func(*story) report.Filter
		want []string
	}{
		"one snapshot shows no changes": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one))
			return w
		}, []string{"ana: Only one snapshot"}},
		"a new thread id is one change": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one))
			s.run(exported(ana, edit(one, func(r *draft.Row) { r.ThreadID = "other" })))
			return w
		}, []string{"ana changed 1 threadId"}},
		"an emptied mailbox lost its drafts, and a failed one did not": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one), exported(bo, one))
			s.run(exported(ana), failed(bo))
			return w
		}, []string{"ana gone 1", "bo: Only one snapshot", "bo" + revoked}},
		"a filtered export is passed over": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one))
			s.run(exported(ana, one, two))
			s.Query = "to:nobody"
			s.run(exported(ana))
			return w
		}, []string{"ana added 2"}},
		"a narrowed run hides no other mailbox": {func(s *story) (w report.Filter) {
			s.run(exported(ana), exported(bo))
			s.run(exported(ana), exported(bo, one))
			s.Narrowed = true
			for range 5 {
				s.run(exported(ana, two))
			}
			return w
		}, []string{"bo added 1"}},
		"a change of source is not compared": {func(s *story) (w report.Filter) {
			s.Source = draft.REST
			s.run(exported(ana, one, two))
			s.Source = draft.MCP
			s.run(exported(ana, row("1", "A <a@example.org>")))
			return w
		}, []string{"ana: Not compared across a change of source"}},
		"a change of view compares what both have": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one, two))
			s.View = draft.Full
			s.run(exported(ana, edit(one, func(r *draft.Row) { r.Subject, r.MessageID = "Hello", "" })))
			return w
		}, []string{"ana gone 2"}},
		"a day equals a time in it": {func(s *story) (w report.Filter) {
			s.run(exported(ana, edit(one, func(r *draft.Row) { r.Date = "2027-03-01" }), edit(two, func(r *draft.Row) { r.Date = "2027-02-28" })))
			s.run(exported(ana, one, two))
			return w
		}, []string{"ana changed 2 date"}},
		"gone may mean withheld": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one))
			s.run(exported(ana).withholding(1))
			return w
		}, []string{"ana gone 1", `ana: Google withheld drafts, so "gone" may mean withheld`}},
		"a long failure is bridged by the plans": {func(s *story) (w report.Filter) {
			s.run(exported(ana))
			s.run(failed(ana))
			s.run(exported(ana, one))
			for range 8 {
				s.run(failed(ana))
			}
			return w
		}, []string{"ana added 1", "ana" + revoked}},
		"a snapshot that came after the next plan is found": {func(s *story) (w report.Filter) {
			s.run(exported(ana))
			late := s.run(failed(ana))
			s.run(exported(ana, one, two))
			s.now = s.now.Add(-25 * time.Hour) // before that run's own snapshot
			s.take(late, exported(ana, one))
			return w
		}, []string{"ana added 2"}},
		"a snapshot that came after the next snapshot is passed over": {func(s *story) (w report.Filter) {
			s.run(exported(ana))
			late := s.run(failed(ana))
			s.run(exported(ana, one))
			s.take(late, exported(ana, one, two))
			return w
		}, []string{"ana added 1"}},
		"a window starts at a new mailbox's first snapshot": {func(s *story) report.Filter {
			from := s.run(exported(ana))
			s.run(exported(ana, one), exported(bo, one))
			to := s.run(exported(ana, one, two), exported(bo))
			s.run(exported(ana), exported(bo, two))
			return report.Filter{Since: from, Until: to}
		}, []string{"ana added 1", "ana added 2", "bo seen 1", "bo gone 1"}},
		"a draft that came and went is told twice": {func(s *story) report.Filter {
			from := s.run(exported(ana))
			s.run(exported(ana, one))
			s.run(exported(ana).with("1", draft.Sent))
			return report.Filter{Since: from}
		}, []string{"ana added 1", "ana sent 1"}},
		"a recipient that was removed still matches": {func(s *story) report.Filter {
			s.run(exported(ana, one))
			s.run(exported(ana, row("1"), two))
			return report.Filter{To: []report.Recipient{"example.org"}}
		}, []string{"ana changed 1 toRecipients"}},
		"a mailbox that left keeps its steps": {func(s *story) report.Filter {
			from := s.run(exported(ana), exported(bo))
			s.run(exported(ana), exported(bo, one))
			s.run(exported(ana))
			return report.Filter{Since: from}
		}, []string{"bo added 1", "bo: No longer configured"}},
		"a window with no run has no changes": {func(s *story) report.Filter {
			s.run(exported(ana))
			s.run(exported(ana, one))
			return report.Filter{Since: archive.Through(s.now)}
		}, []string{"ana: No snapshot in this period"}},
		"one mailbox": {func(s *story) report.Filter {
			s.run(exported(ana), exported(bo))
			s.run(exported(ana, one), exported(bo, two))
			return report.Filter{Mailbox: bo}
		}, []string{"bo added 2"}},
		"a forgotten mailbox has nothing": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one))
			s.run(exported(ana))
			s.forget(ana)
			return w
		}, []string{"ana: No snapshot in the latest run (forgotten)"}},
		"damage costs one mailbox": {func(s *story) (w report.Filter) {
			s.run(exported(ana, one), exported(bo))
			s.spoil(archive.SnapshotName(s.run(exported(ana, two), exported(bo, one)), ana))
			return w
		}, []string{"ana: Not compared with a snapshot that cannot be read", "bo added 1"}},
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			if diff := cmp.Diff(tests[name].want, lines(s.diffs(tests[name].tell(s)))); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestDiffNamesRecipientsWhateverTheirSpelling(t *testing.T) {
	s := newStory(t)
	s.run(exported(ana, row("1", `"Desk, Front" <Desk@Example.org>`, "old@example.org")))
	s.run(exported(ana, edit(row("1", "half-typed"), func(r *draft.Row) { r.Bcc = []string{"desk@example.org"} })))
	e := s.diffs(report.Filter{})[0].Events[0]
	if got, want := fmt.Sprint(e.Fields, e.RecipientsAdded, e.RecipientsRemoved), "[toRecipients bccRecipients] [half-typed] [old@example.org]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHistory(t *testing.T) {
	s := newStory(t)
	first := edit(row("1"), func(r *draft.Row) { r.Subject, r.PlaintextBody = "Hello", "first" })
	second := edit(first, func(r *draft.Row) { r.MessageID, r.PlaintextBody = "m2", "second" })
	s.View = draft.Full
	s.run(exported(ana), exported(bo, row("2")))
	s.run(exported(ana, first), exported(bo, row("2")))
	s.run(failed(ana))
	s.run(exported(ana, second))
	s.run(exported(ana, second))
	s.View = draft.Metadata
	s.run(exported(ana, second))
	s.run(exported(ana))
	s.Source = draft.REST
	s.run(exported(ana), exported(bo))

	tell := func(id string) (h *report.History, told []string) {
		found, err := s.reader().History(t.Context(), id, report.Filter{})
		if err != nil || found.Damage != nil || len(found.Drafts) != 1 {
			t.Fatalf("%s: found %+v, error %v", id, found, err)
		}
		for _, e := range found.Drafts[0].Events {
			told = append(told, fmt.Sprint(e.Kind, " ", slices.Index(s.runs, e.To), e.Fields))
		}
		return found.Drafts[0], told
	}
	h, told := tell("1")
	if want := []string{"added 1 []", "changed 3 [messageId plaintextBody]", "gone 6 []"}; !slices.Equal(told, want) {
		t.Errorf("got %q, want %q", told, want)
	}
	if h.LastSeen != s.runs[5] || h.ContentRun != s.runs[4] || *h.Content != second.Content {
		t.Errorf("got %+v with %+v, want the text of the last full run", h, h.Content)
	}
	if _, told := tell("2"); !slices.Equal(told, []string{"seen 0 []", "unlisted 7 []"}) {
		t.Errorf("across a change of source: got %q", told)
	}
}
