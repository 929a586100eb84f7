package report_test

import (
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
)

func TestEqualSnapshotsAreNotRead(t *testing.T) {
	s := newStory(t)
	s.run(exported(ana, row("1")), exported(bo, row("1")))
	s.run(exported(ana, row("1")), exported(bo, row("2")))
	s.diffs(report.Filter{})
	if n := s.store.count("read drafts/"); n != 2 {
		t.Errorf("read %d snapshots, want the two of the mailbox that changed", n)
	}
}

func TestStatusAndDiffCostNoMoreAsRunsPileUp(t *testing.T) {
	s := newStory(t)
	s.run(exported(ana), exported(bo))
	s.run(exported(ana), exported(bo, row("1")))
	requestsAfter := func(nights int) (n [3]int) {
		for night := range nights {
			s.run(exported(ana, fleet(1, night)[0].rows...), failed(bo), failed("never@example.com"))
		}
		_, err := s.reader().Status(t.Context(), 7, nil)
		s.check(err)
		n[0] = s.store.count("")
		s.diffs(report.Filter{})
		n[1] = s.store.count("")
		s.diffs(report.Filter{Since: archive.Through(s.now.Add(-3 * day))})
		n[2] = s.store.count("")
		return n
	}
	if young, old := requestsAfter(10), requestsAfter(60); young != old {
		t.Errorf("requests of status, diff and diff since: %v after 12 runs, %v after 72", young, old)
	}
}

func TestAChecksumIsReadOnce(t *testing.T) {
	s := newStory(t)
	for night := range 6 {
		s.run(exported(ana, row(fmt.Sprint(night%2))))
	}
	found := s.find(report.Search{})
	if n := s.store.count("read drafts/"); n != 2 || found.Total != 2 {
		t.Errorf("read %d snapshots and found %d drafts, want 2 of each", n, found.Total)
	}
}

// answers are the commands, as a person would give them the morning after a story.
func (s *story) answers() map[string]func() {
	ctx := s.t.Context()
	return map[string]func(){
		"status":      func() { _, err := s.reader().Status(ctx, 7, nil); s.check(err) },
		"diff":        func() { s.diffs(report.Filter{}) },
		"diff a week": func() { s.diffs(report.Filter{Since: archive.Through(s.now.Add(-8 * day))}) },
		"report":      func() { s.check(s.audit(s.criteria()).WriteHTML(io.Discard)) },
		"show":        func() { _, err := s.reader().History(ctx, "r-1", report.Filter{}); s.check(err) },
		"find":        func() { s.find(report.Search{}) },
		"verify":      func() { _, err := archive.New(s.store).Verify(ctx, ""); s.check(err) },
	}
}

func TestFewRoundTripsAreInARow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStory(t)
		s.now = time.Now().Add(-30*day + time.Hour)
		for night := range 30 {
			turns := fleet(40, night)
			for i := range turns {
				turns[i].rows = turns[i].rows[:1]
			}
			s.run(turns...)
		}
		s.store.Store = slowStore{s.store.Store, time.Second}
		for name, answer := range s.answers() {
			limit := 12
			if name == "verify" {
				limit = 30
			}
			began := time.Now()
			answer()
			trips := int(time.Since(began) / time.Second)
			t.Logf("%s: %d round trips", name, trips)
			if trips > limit {
				t.Errorf("%s waited for %d round trips, want at most %d", name, trips, limit)
			}
		}
	})
}
