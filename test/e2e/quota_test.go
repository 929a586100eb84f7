package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"example.com/draftsnap/internal/sim"
	"example.com/draftsnap/internal/simtest"
)

// bare adds mailboxes of so many pages. Their drafts are withheld, which pages
// the same and is quick.
func (w *world) bare(name string, n, pages int) {
	drafts := barePages(pages)
	for i := range n {
		w.AddMailbox(fmt.Sprintf("%s%03d@example.com", name, i), drafts...)
	}
}

func barePages(pages int) []sim.Draft {
	return slices.Repeat([]sim.Draft{{Withheld: "SPAM"}}, 50*(pages-1)+1)
}

// nights runs a nightly export, and returns each night's reply and who was ever exported.
func (w *world) nights(n int) (replies []reply, exported map[string]bool) {
	exported = map[string]bool{}
	for range n {
		next := time.Now().Add(day)
		trigger := firing(time.Now())
		r := w.post("", trigger...)
		if w.retried && r.HTTP != http.StatusOK {
			time.Sleep(time.Minute)
			w.post("", trigger...)
		}
		for mailbox := range w.snapshots(r.Run) {
			exported[mailbox] = true
		}
		replies = append(replies, r)
		time.Sleep(time.Until(next))
	}
	return replies, exported
}

func TestEveryoneGetsATurnUnderTheDailyCap(t *testing.T) {
	simtest.Long(t)
	scenario(t, func(t *testing.T, w *world) {
		w.bare("user", 100, 20)
		replies, exported := w.nights(7)
		for night, r := range replies {
			t.Logf("night %d: %d exported", night+1, r.Exported)
			if r.Exported < 18 || r.Exported+r.Failed != 100 || len(r.Failures) != 1 || r.Failures[0].Code != "daily_quota" {
				t.Errorf("night %d: got %+v, want at least 18 exported, and the cap reported once", night+1, r)
			}
		}
		equal(t, "exported within the week", len(exported), 100)
		contains(t, replies[6].Warning, "2000 calls")
	})
}

func TestRetryAfterTheCapCostsOneCall(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.bare("user", 30, 20)
		trigger := firing(time.Now())
		first := w.post("", trigger...)
		w.TakeStats()
		time.Sleep(time.Minute)
		equal(t, "counts", w.post("", trigger...).counts, first.counts)
		equal(t, "calls", w.TakeStats().Calls[sim.ListDrafts], 1)
		time.Sleep(day)
		w.complete(trigger...)
	})
}

func TestMailboxTooBigForTheCapStarvesNobody(t *testing.T) {
	simtest.Long(t)
	scenario(t, func(t *testing.T, w *world) {
		w.bare("a-giant", 1, 600)
		w.bare("user", 10, 5)
		// Several runs a day: the giant must not spend the later runs' calls, day after day.
		for run := range 4 * 9 {
			r := w.post("")
			if first := run < 4; r.Exported == 10 {
				contains(t, w.failure(r, "a-giant000@example.com", "too_big").Fix, "DRAFTSNAP_SOURCE=rest")
			} else if run == 0 || !first && run/4 != 7 {
				t.Errorf("run %d: got %+v, want all but the giant", run, r)
			}
			time.Sleep(time.Until(time.Now().Truncate(6 * time.Hour).Add(6 * time.Hour)))
		}
	})
}

func TestMailboxThatFitsOnlyAloneGetsADay(t *testing.T) {
	simtest.Long(t)
	scenario(t, func(t *testing.T, w *world) {
		w.bare("large", 1, 300)
		w.bare("user", 46, 5)
		_, exported := w.nights(9)
		equal(t, "exported", len(exported), 47)
	})
}

func TestWaitingForOthersIsNotBeingTooBig(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.Limits.Daily, w.Limits.Project, w.settings.Quota = 0, 30_000, "daily=0,project=30000"
		w.bare("user", 200, 9)
		if r := w.post(""); r.Exported < 100 || r.Failed > 0 {
			t.Errorf("got %+v, want over half exported and the rest pending", r)
		}
	})
}

func TestMailboxTooBigForTheBudget(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.Limits.Daily, w.settings.Quota, w.settings.Budget, w.settings.Concurrency = 0, "daily=0", 3*time.Minute, 1
		w.bare("a-giant", 1, 200)
		w.bare("user", 3, 2)
		trigger := firing(time.Now())
		contains(t, w.failure(w.post("", trigger...), "a-giant000@example.com", "too_big").Fix, "DRAFTSNAP_SOURCE=rest")
		w.TakeStats()
		time.Sleep(time.Minute)
		equal(t, "exported by the retry", w.post("", trigger...).Exported, 3)
		equal(t, "calls of the retry", w.TakeStats().Calls[sim.ListDrafts], 6)
		equal(t, "exported by the next run, at once", w.post("").Exported, 3)
	})
}

func TestSlowTokenMakesNoMailboxTooBig(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.Limits, w.settings.Quota, w.settings.Budget = sim.Limits{}, "off", 50*time.Second
		w.bare("user", 1, 120) // 12 s of pages
		w.stallOnce(sim.Token)
		r := w.post("")
		equal(t, "counts", r.counts, counts{Mailboxes: 1, Pending: 1})
		equal(t, "exported by the next attempt", w.resume(r.Run).Exported, 1)
	})
}

func TestLongMailboxesDoNotSlowEachOtherPastTheBudget(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.Limits.Daily, w.Limits.Project, w.settings.Quota, w.settings.Budget = 0, 30_000, "daily=0,project=30000", 8*time.Minute
		w.bare("user", 6, 100)
		if r := w.post(""); r.Exported < 2 || r.Failed > 0 {
			t.Errorf("got %+v, want two exported and the rest pending", r)
		}
	})
}

func TestCapThatGoogleDoesNotEnforceStopsNothing(t *testing.T) {
	simtest.Long(t)
	scenario(t, func(t *testing.T, w *world) {
		w.Limits.Daily = 0
		w.bare("user", 700, 1)
		r := w.complete()
		contains(t, r.Warning, "700 mailboxes", "DRAFTSNAP_SOURCE=rest", "paid tier")
		equal(t, "logged", w.logged("over_daily_cap")[0].Message, r.Warning)
		equal(t, "slowed", r.took > 5*time.Second, false)
	})
}

func TestNoCallIsRefusedForRate(t *testing.T) {
	simtest.Long(t)
	for _, test := range []struct {
		source            string
		mailboxes, drafts int
		// floor is the whole minutes that the quota makes a client wait.
		floor time.Duration
	}{
		{"mcp", 1, 5000, 3 * time.Minute},   // 100 calls, 25 a minute
		{"mcp", 60, 300, 3 * time.Minute},   // 360 calls, 100 a minute for the project
		{"rest", 1, 5000, 16 * time.Minute}, // 100,050 units, 6,000 a minute
		{"rest", 20, 200, time.Minute},      // 80,100 units, 60,000 a minute for the project
	} {
		for _, sliding := range []bool{false, true} {
			t.Run(fmt.Sprint(test, " sliding=", sliding), func(t *testing.T) {
				scenario(t, func(t *testing.T, w *world) {
					w.Limits.Project, w.Limits.Sliding = 60_000, sliding
					w.settings.Source, w.settings.Quota = test.source, "project=60000"
					mailboxes := w.fleet(test.mailboxes, test.drafts)
					time.Sleep(59 * time.Second)
					r := w.complete()
					w.whole(r.Run, mailboxes...)
					equal(t, "calls refused", w.TakeStats().Refused, 0)
					t.Logf("%v, %.3f times the floor", r.took, float64(r.took)/float64(test.floor))
					if r.took > test.floor*11/10 {
						t.Errorf("took %v, and the quota forces only %v", r.took, test.floor)
					}
				})
			})
		}
	}
}
