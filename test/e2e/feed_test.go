package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/draftsnap/internal/sim"
	"example.com/draftsnap/internal/simtest"
)

// matches returns the matches that were logged since it was last called.
func (w *world) matches() (found []string) {
	for _, line := range w.logged("draft_matched") {
		found = append(found, line.Mailbox+" "+line.Draft+" "+line.Term)
	}
	w.logs.Reset()
	slices.Sort(found)
	return found
}

func TestFeedTellsWhatChangedAndNoContent(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.View = "full" // the audit then looks for the canary under changes/
		m := w.AddMailbox(ana, lettered("abc")...)
		w.AddMailbox(bo, lettered("a")...)
		first := w.complete()
		equal(t, "changes", first.changes, changes{Seen: 4})

		m.Save(sim.Draft{ID: "a", To: []string{cy}, Body: sim.Canary})
		m.Save(sim.Draft{ID: "d", Subject: sim.Canary})
		m.Send("b")
		w.logs.Reset()
		r := w.complete()
		equal(t, "feed", w.told(r.Run), []string{"changed a", "gone b sent", "added d"})
		equal(t, "feeds", len(w.objects(partition("changes", r.Run))), 1)
		equal(t, "changes", r.changes, changes{Added: 1, Changed: 1, Gone: 1})
		equal(t, "logged", w.end().changes, r.changes)
		equal(t, "counted again by a later attempt", w.resume(r.Run).changes, r.changes)
	})
}

func TestAChangeHasOneIDWhicheverRunTellsIt(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		m := w.AddMailbox(ana, lettered("a")...)
		w.complete()
		m.Save(sim.Draft{ID: "a"})
		w.failOn(sim.ListDrafts, ana, sim.Answer(sim.ToolResult(`null`)), 2)
		late := w.post("").Run
		next := w.complete().Run
		w.resume(late)
		m.Save(sim.Draft{ID: "a"})
		again := w.complete().Run
		equal(t, "the same change", w.feed(late, ana)[0].Event, w.feed(next, ana)[0].Event)
		equal(t, "another change", w.feed(again, ana)[0].Event == w.feed(next, ana)[0].Event, false)
	})
}

func TestWatchMatchesADraftOnce(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Watch = "Rival.test"
		m := w.AddMailbox(ana,
			sim.Draft{ID: "a", To: []string{"person1@mail.rival.test"}},
			sim.Draft{ID: "b", To: []string{"person2@notrival.test"}},
			sim.Draft{ID: "c", To: []string{"person3@example.org"}},
		)
		w.AddMailbox("dee@example.org")
		equal(t, "matched", w.complete().Matched, 1)
		equal(t, "severity", w.logged("draft_matched")[0].Severity, "WARNING")
		equal(t, "a new mailbox", w.matches(), []string{ana + " a rival.test"})

		w.settings.Watch = "rival.test, outside"
		m.Save(sim.Draft{ID: "a", To: []string{"person4@rival.test"}})
		m.Save(sim.Draft{ID: "d", To: []string{"person5@example.org"}})
		w.post(`{"mailboxes":["` + ana + `"]}`)
		equal(t, "an edit, a new term and a colleague", w.matches(), nil)

		m.Save(sim.Draft{ID: "c", Bcc: []string{"person6@rival.test"}})
		m.Remove("a")
		w.complete()
		equal(t, "a gained recipient", w.matches(), []string{ana + " c outside", ana + " c rival.test"})

		w.settings.Internal = "example.com"
		m.Save(sim.Draft{ID: "e", To: []string{"person7@example.org"}})
		w.complete()
		equal(t, "named internal domains", w.matches(), []string{ana + " e outside"})
	})
}

func TestMatchesPastTheCapAreCounted(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Watch = "outside"
		drafts := make([]sim.Draft, 1003)
		for i := range drafts {
			drafts[i] = sim.Draft{ID: fmt.Sprint(i), To: []string{"person1@rival.test"}}
		}
		w.AddMailbox(ana, drafts...)
		equal(t, "matched", w.complete().Matched, 1003)
		equal(t, "logged", len(w.logged("draft_matched")), 1000)
		equal(t, "omitted", w.logged("matches_omitted")[0].Count, 3)
	})
}

// withoutFeed makes a run whose attempt ends between a snapshot and its feed.
func (w *world) withoutFeed() (run string) {
	w.t.Helper()
	w.Inject(func(c *sim.Call) sim.Fault {
		if c.Op == sim.ObjectCreate && strings.Contains(string(c.Body), "changes/") {
			return sim.Answer(sim.APIError(http.StatusForbidden, "forbidden", "No"))
		}
		return nil
	})
	defer w.Inject(nil)
	r := w.post("")
	w.drain(nil, "check")
	equal(w.t, "snapshots", len(w.snapshots(r.Run)), 1)
	equal(w.t, "feed", w.told(r.Run), nil)
	w.logs.Reset()
	return r.Run
}

func TestMissingFeedIsWrittenFromStoredData(t *testing.T) {
	for name, finish := range map[string]func(w *world, run string){
		"by the next attempt": func(w *world, run string) { w.resume(run) },
		"by the next run":     func(w *world, _ string) { w.complete() },
		"by the closing task": func(w *world, run string) { w.post(`{"run":"` + run + `","check":100}`) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, w *world) {
				w.settings.Watch = "outside"
				m := w.AddMailbox(ana, lettered("a")...)
				w.complete()
				m.Send("a")
				m.Save(sim.Draft{ID: "b", To: []string{"person1@rival.test"}})
				run := w.withoutFeed()
				finish(w, run)
				equal(t, "feed", w.told(run), []string{"gone a sent", "added b"})
				equal(t, "matches", w.matches(), []string{ana + " b outside"})
			})
		})
	}
}

func TestFeedOfASnapshotWhosePredecessorHasExpired(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.RetentionDays = 1
		m := w.AddMailbox(ana, lettered("a")...)
		first := w.complete().Run
		time.Sleep(day + time.Hour)
		m.Save(sim.Draft{ID: "b"})
		run := w.withoutFeed()
		if err := w.GCS.Backend().DeleteObject(simtest.Bucket, partition("drafts", first)+ana+".ndjson"); err != nil {
			t.Fatal(err)
		}
		equal(t, "changes", w.resume(run).changes, changes{Seen: 2})
		equal(t, "feed", w.told(run), []string{"seen a", "seen b"})
	})
}

func TestFailedRunOfOneMailboxHidesNoLaterSnapshot(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		m := w.AddMailbox(ana, lettered("a")...)
		w.complete()
		m.Save(sim.Draft{ID: "b"})
		m.Revoked = true
		night := w.post("").Run
		w.post(`{"mailboxes":["` + ana + `"]}`)
		m.Revoked = false
		w.resume(night)
		m.Send("b")
		equal(t, "feed", w.told(w.complete().Run), []string{"gone b sent"})
	})
}
