package export

import (
	"context"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/draftsnap/internal/gmail"
)

// standing is a line with some mailboxes in it, each of which counts its calls.
type standing struct {
	t      *testing.T
	places []*place
	calls  []chan struct{}
}

func inLine(t *testing.T, l *line, mailboxes int) *standing {
	s := &standing{t: t}
	for range mailboxes {
		s.places = append(s.places, l.join(false))
		s.calls = append(s.calls, make(chan struct{}, 100))
	}
	return s
}

// ask has a mailbox ask for so many calls of one cost.
func (s *standing) ask(mailbox, calls, cost int) {
	for range calls {
		go func() {
			if s.places[mailbox].wait(s.t.Context(), cost) == nil {
				s.calls[mailbox] <- struct{}{}
			}
		}()
	}
	synctest.Wait()
}

// want checks how many calls each mailbox has been allowed.
func (s *standing) want(calls ...int) {
	s.t.Helper()
	synctest.Wait()
	var got []int
	for _, made := range s.calls {
		got = append(got, len(made))
	}
	if !slices.Equal(got, calls) {
		s.t.Errorf("calls allowed: %v, want %v", got, calls)
	}
}

func TestFirstNeverWaitsAndTheOthersShareTheAllowance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inLine(t, newLine(lineRule{front: 1, allowance: 30}, false), 4)
		s.ask(3, 2, 10)
		s.ask(1, 1, 10)
		s.ask(3, 1, 10)
		s.ask(2, 1, 10)
		s.ask(0, 9, 10)
		s.want(9, 1, 0, 2)
		s.places[0].leave() // which frees one call, for the earliest who waits
		s.want(9, 1, 1, 2)
	})
}

func TestCallsOfThoseWhoOvertakeCountWhileACappedFirstIsPaging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inLine(t, newLine(lineRule{front: 1, allowance: 10}, false), 6)
		s.places[0].succeeded()
		s.ask(5, 1, 10)
		s.places[5].leave() // the cap has never stopped the first
		s.places[0].capped, s.places[0].answered = true, false
		s.ask(1, 1, 10)
		s.places[1].leave() // the first has no page yet, and may never get one
		s.ask(2, 1, 10)
		s.places[0].succeeded()
		s.places[2].leave()
		s.ask(4, 1, 10)
		s.want(0, 1, 1, 0, 0, 1)
		s.places[0].leave()
		s.want(0, 1, 1, 0, 1, 1)
	})
}

func TestThoseWhoAwaitTheStoreHaveAnAllowanceOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inLine(t, newLine(lineRule{front: 1, allowance: 20}, false), 5)
		for mailbox := 1; mailbox < 4; mailbox++ {
			s.ask(mailbox, 1, 10)
		}
		s.want(0, 1, 1, 0, 0)
		s.places[1].awaitStore()
		s.want(0, 1, 1, 1, 0)
		s.places[2].awaitStore()
		s.ask(4, 1, 10)
		s.want(0, 1, 1, 1, 0)
		s.places[1].leave()
		s.want(0, 1, 1, 1, 1)
	})
}

func TestBehindACappedFirstThereIsOneAllowance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inLine(t, newLine(lineRule{front: 1, allowance: 20}, false), 3)
		s.places[0].capped = true
		s.ask(1, 1, 10)
		s.places[1].awaitStore()
		s.ask(2, 2, 10)
		s.want(0, 1, 1)
	})
}

func TestOnlyTheFirstToGetAPageLeads(t *testing.T) {
	s := inLine(t, newLine(lineRule{front: 1}, false), 3)
	s.places[1].succeeded()
	s.places[2].succeeded()
	got := []bool{s.places[0].leads(), s.places[1].leads(), s.places[2].leads()}
	s.places[0].leave()
	s.places[1].leave()
	got = append(got, s.places[2].leads())
	if want := []bool{false, true, false, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGetCountsAsATenthAndRESTAsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inLine(t, newLine(lineRule{front: 1, allowance: gmail.ListDraftsCost.Daily}, false), 3)
		s.ask(1, 12, gmail.GetDraftCost.Daily)
		s.ask(2, 12, gmail.GetCost.Daily)
		s.want(0, 10, 12)
	})
}

func TestAfterAHaltOnlyTheFirstCallsUntilOneSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inLine(t, newLine(lineRule{front: math.MaxInt}, true), 2)
		s.ask(0, 1, 0)
		s.ask(1, 1, 0)
		s.want(1, 0)
		s.places[0].succeeded()
		s.want(1, 1)
	})
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inLine(t, newLine(lineRule{front: 1}, false), 2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := s.places[1].wait(ctx, 10); err == nil {
			t.Error("the call was allowed")
		}
	})
}

func TestLineRule(t *testing.T) {
	for _, test := range []struct {
		quota   gmail.Quota
		workers int
		want    lineRule
	}{
		{gmail.Quota{User: 15_000, Project: 1_200_000, Daily: 5000}, 1, lineRule{front: 1, allowance: 500}},
		{gmail.Quota{Daily: 80_000}, 4, lineRule{front: 1, allowance: 2000}},
		{gmail.Quota{User: 15_000, Project: 1_200_000}, 4, lineRule{front: 20, allowance: 5000}},
		{gmail.Quota{User: 15_000, Project: 600}, 4, lineRule{front: 1}},
		{gmail.Quota{}, 1, lineRule{front: math.MaxInt}},
	} {
		if got := newLineRule(test.quota, test.workers); got != test.want {
			t.Errorf("%+v for %d workers: got %+v, want %+v", test.quota, test.workers, got, test.want)
		}
	}
}
