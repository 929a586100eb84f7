package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/draftsnap/internal/sim"
	"example.com/draftsnap/internal/simtest"
)

var seeds = flag.Uint64("seeds", simtest.Rounds(8, 300), "how many seeds the fault campaign runs")

// faults can befall a call to any service.
var faults = []sim.Fault{
	sim.Answer(sim.APIError(http.StatusInternalServerError, "backendError", "Backend Error")),
	sim.Answer(sim.APIError(http.StatusTooManyRequests, "rateLimitExceeded", "Rate Limit Exceeded")),
	sim.Answer(sim.APIError(http.StatusForbidden, "forbidden", "Forbidden")),
	sim.Answer(sim.JSON(http.StatusBadGateway, "<html>"+sim.Canary)),
	sim.Answer(sim.JSON(http.StatusOK, "<html>"+sim.Canary)),
	sim.Answer(sim.JSON(http.StatusOK, "")),
	sim.Reset, sim.Stall, sim.Cut, sim.Hang, sim.Truncate,
	sim.After(sim.Reset), sim.After(sim.Stall), sim.After(sim.Answer(sim.JSON(http.StatusServiceUnavailable, ""))),
}

// gmailFaults are well-formed replies that are not what was asked for.
var gmailFaults = []sim.Fault{
	sim.Answer(sim.ToolError(http.StatusOK, "Something went wrong")),
	sim.Answer(sim.ToolResult(`{"unknown":"` + sim.Canary + `"}`)),
	sim.Answer(sim.ToolResult(`{"drafts":[{"subject":"` + sim.Canary + `"}]}`)),
	sim.Answer(sim.JSON(http.StatusUnauthorized, "")),
}

// campaign is one seed's storms, and the record of what Gmail did in them.
type campaign struct {
	*world
	mailboxes []*subject

	mu     sync.Mutex
	random *rand.Rand
	rate   float64
	// tokenFaults are when a call for a token was made to fail.
	tokenFaults []time.Time
}

func TestFaultCampaign(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			scenario(t, func(_ *testing.T, w *world) {
				c := newCampaign(w, seed)
				for range 3 { // each run builds on whatever those before it left
					c.check(c.storm())
					time.Sleep(day / 2)
					c.badNight()
					time.Sleep(day / 2)
				}
				c.check(c.storm())
				c.checkFeeds(c.fate)
			})
		})
	}
}

func newCampaign(w *world, seed uint64) *campaign {
	random := rand.New(rand.NewPCG(seed, 7))
	c := &campaign{world: w, random: random}
	w.settings.Watch = watchedDomain
	most := 160
	if seed&1 != 0 {
		w.settings.Source, most = "rest", 30
	}
	if seed&2 != 0 {
		w.useQueue()
	}
	if random.IntN(4) == 0 {
		w.settings.View = "full"
	}
	if random.IntN(4) == 0 {
		w.settings.Budget = 40 * time.Second
	}
	if random.IntN(3) == 0 {
		w.TokenLife = 2 * time.Second
	}
	users := w.workspace(1, random.IntN(most))
	users = append(users, w.AddMailbox(ana, sim.Generate(seed+100, random.IntN(most))...), w.AddMailbox(bo))
	users[1].Archived = true // so that her own token is used
	for _, m := range users {
		m.Wire, m.Leaky, m.Cursor = sim.Wire(random.IntN(4)), true, random.IntN(2) == 0
		m.ShortPages = 7 // so that rest pages too
		c.mailboxes = append(c.mailboxes, newSubject(m, random.IntN(2) == 0))
	}
	w.Observe = c.observe
	w.Inject(c.fault)
	return c
}

func (c *campaign) subject(address string) *subject {
	return c.mailboxes[slices.IndexFunc(c.mailboxes, func(s *subject) bool { return s.Address == address })]
}

func (c *campaign) fault(call *sim.Call) sim.Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.random.Float64() >= c.rate {
		return nil
	}
	choice := faults
	switch call.Op {
	case sim.Token, sim.SignJWT:
		c.tokenFaults = append(c.tokenFaults, time.Now())
	case sim.DraftsGet, sim.GetDraft:
		life := c.subject(call.Mailbox).life(askedFor(call))
		life.failedGets = append(life.failedGets, time.Now())
		fallthrough
	case sim.ListDrafts, sim.DraftsList:
		choice = slices.Concat(faults, gmailFaults)
	}
	return choice[c.random.IntN(len(choice))]
}

// observe notes what was served, and edits a mailbox after each of its pages.
func (c *campaign) observe(call *sim.Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case call.Op == sim.DraftsGet, call.Op == sim.GetDraft:
		life := c.subject(call.Mailbox).life(askedFor(call))
		life.gets = append(life.gets, time.Now())
	case call.Listing != nil:
		s := c.subject(call.Mailbox)
		s.served(call.Listing)
		if s.busy {
			s.edit(c.random)
		}
	}
}

// badNight edits every mailbox. It may then start a run, perhaps of only one
// mailbox, that meets many faults and that nobody continues.
func (c *campaign) badNight() {
	c.mu.Lock()
	for _, s := range c.mailboxes {
		for range c.random.IntN(4) {
			s.edit(c.random)
		}
	}
	c.rate = 0.5 * c.random.Float64()
	kind := c.random.IntN(3)
	c.mu.Unlock()
	switch kind {
	case 0:
		c.post("")
	case 1:
		c.post(`{"mailboxes":["` + ana + `"]}`)
	}
	c.drain(nil, "")
}

// storm delivers one firing twice at once and again, under faults. Then the
// faults stop, and one redelivery and one continuation must finish the run.
func (c *campaign) storm() (run string) {
	c.mu.Lock()
	c.rate = 0.3 * c.random.Float64()
	gap, unruly := time.Duration(c.random.IntN(2000))*time.Millisecond, rand.New(rand.NewPCG(c.random.Uint64(), 0))
	c.mu.Unlock()

	trigger := firing(time.Now())
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { c.post("", trigger...) })
		time.Sleep(gap)
	}
	wg.Wait()
	time.Sleep(time.Minute)
	c.post("", trigger...)
	c.drain(unruly, "")

	c.mu.Lock()
	c.rate = 0
	c.mu.Unlock()
	time.Sleep(time.Minute)
	c.resume(c.post("", trigger...).Run)
	c.drain(nil, "")
	return c.complete(trigger...).Run
}

// check compares each snapshot of a finished run with what Gmail served.
func (c *campaign) check(run string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	snapshots, receipts := c.snapshots(run), c.receipts(run)
	equal(c.t, "snapshots", len(snapshots), len(c.mailboxes))
	for _, s := range c.mailboxes {
		if !s.busy {
			equal(c.t, s.Address, snapshots[s.Address], c.rows(s.Address, s.Drafts()))
			continue
		}
		r := receipts[s.Address]
		stored := c.parseRows(snapshots[s.Address])
		var last map[string]storedRow
		if r.Previous.Run != "" {
			last = c.parseRows(c.snapshots(r.Previous.Run)[s.Address])
		}
		explains := func(pass map[int]*sim.Listing) bool { return c.explains(s, pass, r, last, stored) }
		if !slices.ContainsFunc(slices.Collect(maps.Values(s.passes)), explains) {
			c.t.Errorf("the snapshot of %s is not what any whole pass was served", s.Address)
		}
		clear(s.passes)
		for id := range last {
			_, kept := stored[id]
			if !kept && !s.life(id).endedBy(r.Finished) && !c.lookFailed(s.life(id), r) {
				c.t.Errorf("%s lost the living draft %s", s.Address, id)
			}
		}
	}
}

// explains reports whether a snapshot is what a whole pass listed, as later
// gets corrected that.
func (c *campaign) explains(s *subject, pass map[int]*sim.Listing, r receipt, last, stored map[string]storedRow) bool {
	listed := map[string]sim.Draft{}
	for offset, more := 0, true; more; more = offset != 0 {
		page := pass[offset]
		if page == nil {
			return false
		}
		for _, d := range page.Drafts {
			listed[d.ID] = d
		}
		offset = page.Next
	}
	onREST := c.settings.Source == "rest"
	for id := range listed {
		_, kept := stored[id]
		if !kept && (!onREST || !s.life(id).endedBy(r.Finished)) {
			return false
		}
	}
	for id, row := range stored {
		life := s.life(id)
		d, wasListed := listed[id]
		is := func(version sim.Draft) bool { return row.line == c.rows(s.Address, []sim.Draft{version}) }
		if wasListed && is(d) {
			continue
		}
		// Otherwise it must come from a get, made while it was still a draft.
		earlier, wasStored := last[id]
		isAsGot := func(version sim.Draft) bool {
			if !onREST && c.settings.View != "full" { // which gives neither id
				version.ThreadID, version.MessageID = earlier.ThreadID, earlier.MessageID
			}
			return is(version)
		}
		asked := wasListed && onREST || !wasListed && wasStored
		if !asked || !slices.ContainsFunc(life.versions, isAsGot) || !life.gotAlive(r.Started, onREST) {
			return false
		}
	}
	return true
}

// lookFailed reports whether the second look had no way to learn of a draft.
func (c *campaign) lookFailed(life *life, r receipt) bool {
	during := func(t time.Time) bool { return !t.Before(r.Started) && !t.After(r.Finished) }
	tokenDied := c.TokenLife < time.Hour && slices.ContainsFunc(c.tokenFaults, during)
	return r.Looks == 50 || tokenDied || slices.ContainsFunc(life.failedGets, during)
}

func (c *campaign) fate(mailbox, id string) string { return c.subject(mailbox).life(id).fate }
