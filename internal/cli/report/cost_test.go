package report_test

import (
	"testing"
	"testing/synctest"
	"time"

	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/simtest"
)

func TestEqualSnapshotsAreNotRead(t *testing.T) {
	s := newStory(t)
	s.run(exported(ana, row("1")), exported(bo, row("1")))
	s.run(exported(ana, row("1")), exported(bo, row("2")))
	s.diffs(report.Window{})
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
		_, err := s.reader().Status(t.Context(), 7, 0)
		s.check(err)
		n[0] = s.store.count("")
		s.diffs(report.Window{})
		n[1] = s.store.count("")
		s.diffs(report.Window{From: report.Through(s.now.Add(-3 * day))})
		n[2] = s.store.count("")
		return n
	}
	if young, old := requestsAfter(10), requestsAfter(60); young != old {
		t.Errorf("requests of status, diff and diff since: %v after 12 runs, %v after 72", young, old)
	}
}

func TestABucketIsReadInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := simtest.New(t)
		a, err := app.Open(t.Context(), simtest.Settings(), cloud.Network)
		if err != nil {
			t.Fatal(err)
		}
		s := storyIn(t, a.Store)
		for night := range 8 {
			s.run(fleet(32, night)...)
		}
		cloud.Latency = time.Second
		for name, answer := range map[string]func(){
			"status": func() { _, err := s.reader().Status(t.Context(), 8, 0); s.check(err) },
			"diff":   func() { s.diffs(report.Window{}) },
			"report": func() { s.audit(s.criteria()) },
		} {
			began := time.Now()
			answer()
			if waits, requests := int(time.Since(began)/cloud.Latency), s.store.count(""); waits*3 > requests {
				t.Errorf("%s made %d requests in %d round trips", name, requests, waits)
			}
		}
	})
}
