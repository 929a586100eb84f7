package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/draftsnap/internal/sim"
	"example.com/draftsnap/internal/simtest"
)

// units exports m, checks the snapshot, and returns the quota that it cost.
func (w *world) units(m *sim.Mailbox) int {
	w.t.Helper()
	time.Sleep(time.Hour)
	w.TakeStats()
	w.whole(w.complete().Run, m)
	return w.TakeStats().Units
}

func TestRESTPaysOnlyForWhatChanged(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Source = "rest"
		m := w.AddMailbox(ana, sim.Generate(1, 1000)...)
		m.Scopes = []string{sim.DraftsScope}
		equal(t, "cold", w.units(m), 20_010)
		equal(t, "unchanged", w.units(m), 10)
		for _, d := range m.Drafts()[500:505] {
			d.To = []string{"new@example.org"}
			m.Save(d)
		}
		equal(t, "5 edited", w.units(m), 110)

		m.Revoked = true
		w.failure(w.post(""), ana, "token_revoked")
		m.Revoked = false
		equal(t, "after a failed run", w.units(m), 10)
	})
}

func TestRESTReusesOnlyWhatItCanTrust(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		const list, coldMetadata, coldFull = 5, 5 + 10*20, 5 + 10*60
		m := w.AddMailbox(ana, sim.Generate(1, 10)...)
		m.DayDates, w.wasFull = true, true
		w.complete()
		w.settings.Source = "rest"
		equal(t, "after mcp", w.units(m), coldMetadata)
		w.settings.View = "full"
		equal(t, "full after metadata", w.units(m), coldFull)
		equal(t, "full after full", w.units(m), list)
		w.settings.View = "metadata"
		equal(t, "metadata after full", w.units(m), list)
		w.damage("drafts/")
		equal(t, "after damage", w.units(m), coldMetadata)
	})
}

func TestRESTDraftChangesBetweenListAndGet(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.settings.Source = "rest"
		m := w.AddMailbox(ana, sim.Generate(1, 5)...)
		w.Observe = func(c *sim.Call) {
			if c.Op == sim.DraftsList {
				m.Remove(c.Listing.Drafts[0].ID)
				m.Save(c.Listing.Drafts[1])
			}
		}
		w.whole(w.complete().Run, m)
	})
}

func TestRESTDraftListedTwiceIsFetched(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.settings.Source = "rest"
		m := w.AddMailbox(ana, sim.Draft{ID: "a", MessageID: "old"})
		w.complete()
		edited := m.Save(sim.Draft{ID: "a"})
		w.failOn(sim.DraftsList, ana, sim.Answer(sim.JSON(http.StatusOK,
			`{"drafts":[{"id":"a","message":{"id":"`+edited.MessageID+`"}},{"id":"a","message":{"id":"old"}}]}`)))
		w.whole(w.complete().Run, m)
	})
}

func TestRESTPassesOverADamagedCheckpoint(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Source = "rest"
		m := w.AddMailbox(ana, sim.Generate(1, 40)...)
		w.failOn(sim.DraftsGet, ana, sim.Answer(sim.APIError(http.StatusBadRequest, "badRequest", "No")), 30)
		w.failure(w.post(""), ana, "gmail_error")
		w.damage("checkpoints/")
		equal(t, "units", w.units(m), 5+40*20)
	})
}

// Only Gmail can say that a draft is gone. A library's missing file must not.
func TestRESTDropsNoDraftWhenCredentialsVanish(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.settings.Source, w.TokenLife = "rest", 30*time.Second
		m := w.workspace(1, 400)[0]
		next, vanish := w.Network.Transport, time.Now().Add(time.Minute)
		w.Network.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, ":signJwt") && time.Now().After(vanish) {
				return nil, fmt.Errorf("reading credentials: %w", fs.ErrNotExist)
			}
			return next.RoundTrip(r)
		})
		w.failure(w.post(""), m.Address, "unavailable")
	})
}

func TestRESTWaitsOutARateLimit(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.settings.Source = "rest"
		m := w.AddMailbox(ana, sim.Generate(1, 40)...)
		until := time.Now().Add(62 * time.Second)
		w.Inject(func(c *sim.Call) sim.Fault {
			if c.Op == sim.DraftsGet && time.Now().Before(until) {
				return sim.Answer(sim.APIError(http.StatusForbidden, "rateLimitExceeded", "Rate Limit Exceeded"))
			}
			return nil
		})
		w.whole(w.complete().Run, m)
	})
}

func TestRESTSlowsDownForTooManyConcurrentRequests(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Source, w.Limits.Concurrent = "rest", 2
		m := w.AddMailbox(ana, sim.Generate(1, 200)...)
		w.whole(w.complete().Run, m)
		if refused := w.TakeStats().Refused; refused == 0 || refused > 16 {
			t.Errorf("%d calls were refused, want only those that found the threshold", refused)
		}
	})
}

func TestRESTKeepsWhatWasPaidFor(t *testing.T) {
	simtest.Long(t)
	scenario(t, func(t *testing.T, w *world) {
		drafts := 50_000
		w.settings.Source = "rest"
		if raceDetector || testing.Short() {
			drafts, w.settings.Budget = 4_000, 2*time.Minute
		}
		m := w.AddMailbox(ana, sim.Generate(1, drafts)...)
		var r reply
		attempts := 0
		for ; r.Status != "complete" && attempts < 10; attempts++ {
			equal(t, "snapshots before the end", len(w.objects("drafts/")), 0)
			time.Sleep(time.Minute)
			if attempts%2 == 0 { // any later attempt or run takes the work up
				r = w.post("")
			} else {
				r = w.resume(r.Run)
			}
		}
		w.whole(r.Run, m)
		stats := w.TakeStats()
		repeated := stats.Calls[sim.DraftsGet] - drafts
		t.Logf("%d attempts, %d gets repeated", attempts, repeated)
		if attempts < 3 || repeated*50 >= drafts || stats.Refused > 0 {
			t.Errorf("%d attempts, %d gets repeated, %d refused", attempts, repeated, stats.Refused)
		}
	})
}

func TestRESTRecipientsAndDates(t *testing.T) {
	for _, view := range []string{"metadata", "full"} {
		t.Run(view, func(t *testing.T) {
			scenario(t, func(t *testing.T, w *world) {
				w.settings.Source, w.settings.View = "rest", view
				w.AddMailbox(ana,
					sim.Draft{ID: "a", MessageID: "1", Date: time.Date(99999, 1, 1, 0, 0, 0, 0, time.UTC), Headers: []sim.Header{
						{Name: "To", Value: `"Doe, Jane" <j@example.org>, half-typed`}, {Name: "TO", Value: "k@example.org"},
						{Name: "cc", Value: "Team: l@example.org, =?koi8-r?B?8NLJ18XU?= <m@example.org>;"},
					}},
					sim.Draft{ID: "b", MessageID: "2", Date: time.Unix(-86400, 0)})
				contains(t, w.snapshots(w.complete().Run)[ana],
					`"toRecipients":["j@example.org","half-typed","k@example.org"],"ccRecipients":["l@example.org","m@example.org"],"bccRecipients":[],"date":"99999-`,
					`"date":"1969-12-31T00:00:00Z"`)
			})
		})
	}
}

// mutate makes a random new draft, edit or deletion, and returns the draft as it
// then is: with only its id, if it is gone.
func mutate(random *rand.Rand, m *sim.Mailbox) sim.Draft {
	drafts, fresh := m.Drafts(), sim.Generate(random.Uint64(), 1)[0]
	fresh.Date = time.Now().Truncate(time.Second)
	if len(drafts) > 0 && random.IntN(3) > 0 {
		fresh.ID = drafts[random.IntN(len(drafts))].ID
		if random.IntN(2) == 0 {
			m.Remove(fresh.ID)
			return sim.Draft{ID: fresh.ID}
		}
	}
	return m.Save(fresh)
}

func TestIncrementalSnapshotEqualsAColdOne(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			scenario(t, func(t *testing.T, w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				w.settings.Source, w.wasFull = "rest", true
				m := w.AddMailbox(ana, sim.Generate(seed, random.IntN(50))...)
				for range 6 {
					for range random.IntN(30) {
						mutate(random, m)
					}
					w.settings.View = []string{"metadata", "metadata", "full"}[random.IntN(3)]
					var mu sync.Mutex
					gets, failAt := 0, random.IntN(60)
					w.Inject(func(c *sim.Call) sim.Fault {
						mu.Lock()
						defer mu.Unlock()
						if c.Op == sim.DraftsGet {
							gets++
							if gets == failAt {
								return sim.Answer(sim.APIError(http.StatusBadRequest, "badRequest", "No"))
							}
						}
						return nil
					})
					time.Sleep(time.Hour)
					r := w.post("")
					w.Inject(nil)
					if r.Status != "complete" {
						w.failure(r, ana, "gmail_error")
						continue
					}
					w.whole(r.Run, m)
					equal(t, "content", strings.Contains(w.snapshots(r.Run)[ana], sim.Canary), w.settings.View == "full" && r.Drafts > 0)
				}
				warm := w.snapshots(w.complete().Run)
				w.audit()
				w.settings.Store = t.TempDir()
				time.Sleep(time.Hour)
				equal(t, "incremental against cold", warm, w.snapshots(w.complete().Run))
			})
		})
	}
}
