package report_test

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/store/folder"
)

// contents are a mailbox's drafts by id.
type contents map[string]draft.Row

// version is a mailbox in one snapshot.
type version struct {
	run    archive.RunID
	drafts contents
}

// edited returns the mailbox after a few saves and removals. Ids and values
// are few, so that drafts often come back, or are saved unchanged.
func (c contents) edited(t *rapid.T, mailbox string) contents {
	next := contents{}
	maps.Copy(next, c)
	word := rapid.SampledFrom([]string{"", "x", "é\n"})
	list := rapid.SliceOfN(rapid.SampledFrom([]string{"a@example.org", "A <A@example.org>", "half"}), 0, 2)
	for _, id := range rapid.SliceOfN(rapid.SampledFrom([]string{"r-1", "r-10", "r-2", "R", "r3"}), 0, 3).Draw(t, "ids") {
		row := next[id]
		row.Mailbox, row.ID = mailbox, id
		switch field := rapid.IntRange(0, 11).Draw(t, "field"); {
		case field < 5:
			*[]*string{&row.ThreadID, &row.MessageID, &row.Subject, &row.PlaintextBody, &row.HTMLBody}[field] = word.Draw(t, "word")
		case field < 8:
			*[]*[]string{&row.To, &row.Cc, &row.Bcc}[field-5] = list.Draw(t, "list")
		case field == 8:
			row.Date = rapid.SampledFrom([]string{"", "2027-01-01", "2027-01-02T00:00:00Z", "99999-01-01"}).Draw(t, "date")
		default:
			delete(next, id)
			continue
		}
		next[id] = row
	}
	return next
}

// randomHistory tells a story of failed, pending, narrowed and filtered runs,
// and returns each mailbox's unfiltered snapshots.
func randomHistory(t *rapid.T, s *story) map[string][]version {
	s.View = draft.Full
	now, versions := map[string]contents{}, map[string][]version{}
	outcome := rapid.SampledFrom([]archive.Outcome{archive.Exported, archive.Exported, archive.Failed, archive.Pending})
	for night := range rapid.IntRange(1, 10).Draw(t, "nights") {
		kind := rapid.IntRange(0, 5).Draw(t, "kind")
		if s.Query, s.Narrowed = "", night > 0 && kind == 4; night > 0 && kind == 5 {
			s.Query = "has:nothing"
		}
		var turns []turn
		for _, mailbox := range []string{ana, bo} {
			now[mailbox] = now[mailbox].edited(t, mailbox)
			u := turn{mailbox: mailbox, outcome: outcome.Draw(t, "outcome")}
			if s.Query == "" {
				u.rows = slices.Collect(maps.Values(now[mailbox]))
			}
			if !s.Narrowed || mailbox == ana {
				turns = append(turns, u)
			}
		}
		run := s.run(turns...)
		for _, u := range turns {
			if u.outcome == archive.Exported && s.Query == "" {
				versions[u.mailbox] = append(versions[u.mailbox], version{run, now[u.mailbox]})
			}
		}
	}
	return versions
}

// apply fails on an event that does not fit, or that changes nothing.
func (c contents) apply(t *rapid.T, events []*report.Event) contents {
	next := contents{}
	maps.Copy(next, c)
	for _, e := range events {
		old, had := next[e.ID]
		if had == (e.Change == report.Added) || e.Change == report.Changed && cmp.Equal(old, *e.Draft, cmpopts.EquateEmpty()) {
			t.Fatalf("%+v does not fit %+v", e, c)
		}
		if next[e.ID] = *e.Draft; e.Change == report.Gone {
			delete(next, e.ID)
		}
	}
	return next
}

func TestApplyingADiffGivesTheNextSnapshot(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("6"); err != nil {
			t.Fatal(err)
		}
	}
	tempDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		s := storyIn(t, folder.New(tempDir()))
		versions := randomHistory(t, s)
		windows := []report.Window{{}, {From: rapid.SampledFrom(s.runs).Draw(t, "from")}}
		for _, to := range s.runs {
			windows = append(windows, report.Window{To: to})
		}
		for _, w := range windows {
			diffs := s.diffs(w)
			if len(diffs) != 2 {
				t.Fatalf("%+v: got %d mailboxes", w, len(diffs))
			}
			for _, d := range diffs {
				from, to := ends(versions[d.Latest.Mailbox], w)
				if diff := cmp.Diff(to, from.apply(t, d.Events), cmpopts.EquateEmpty()); diff != "" {
					t.Fatalf("%s in %+v: -next +applied:\n%s", d.Latest.Mailbox, w, diff)
				}
			}
		}
	})
}

// ends returns the two versions that a window means.
func ends(all []version, w report.Window) (from, to contents) {
	through := func(run archive.RunID) []version {
		return slices.DeleteFunc(slices.Clone(all), func(v version) bool { return run != "" && v.run > run })
	}
	seen := through(w.To)
	if len(seen) == 0 {
		return nil, nil
	}
	first := len(seen) - 2
	if w.From != "" {
		first = len(through(w.From)) - 1
	}
	return seen[max(first, 0)].drafts, seen[len(seen)-1].drafts
}
