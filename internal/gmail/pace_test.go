package gmail

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// Google may count a call at any moment between its sending and its reply.
func TestNoMinuteSeesMoreThanTheLimit(t *testing.T) {
	type call struct {
		user    string
		counted time.Time
		units   int
	}
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			quota := Quota{User: 1500, Project: 4000}
			pacer := NewPacer(quota, 0)
			var (
				mu    sync.Mutex
				calls []call
				wg    sync.WaitGroup
			)
			for caller := range uint64(8) {
				wg.Go(func() {
					random, user := rand.New(rand.NewPCG(seed, caller)), fmt.Sprint(caller/2)
					pause := func() time.Duration { return time.Duration(random.Int64N(int64(5 * time.Second))) }
					for range 30 {
						units := []int{ListCost.Units, GetFullCost.Units, ListDraftsCost.Units}[random.IntN(3)]
						ctx, cancel := context.WithTimeout(t.Context(), 20*pause()) // some give up waiting
						if replied, _, err := pacer.Take(ctx, user, units); err == nil {
							time.Sleep(pause())
							mu.Lock()
							calls = append(calls, call{user, time.Now(), units})
							mu.Unlock()
							time.Sleep(pause())
							replied()
						}
						cancel()
					}
				})
			}
			wg.Wait()
			for i, first := range calls {
				project, user := 0, 0
				for _, c := range calls[i:] {
					if c.counted.Sub(first.counted) < time.Minute {
						project += c.units
						if c.user == first.user {
							user += c.units
						}
					}
				}
				if project > quota.Project || user > quota.User {
					t.Fatalf("seed %d: one minute saw %d units, %d of one user", seed, project, user)
				}
			}
			time.Sleep(2 * time.Minute)
			synctest.Wait()
			if len(calls) < 100 || len(pacer.users) > 0 || !pacer.project.TryAcquire(int64(quota.Project)) {
				t.Errorf("seed %d: %d calls were made, and not all units came back", seed, len(calls))
			}
		})
	}
}
