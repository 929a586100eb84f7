package e2e

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"example.com/draftsnap/internal/sim"
)

// subject is a mailbox of the fault campaign, and all that happened to it.
type subject struct {
	*sim.Mailbox
	// busy is set if its user works on it while it is paged.
	busy   bool
	passes map[int]map[int]*sim.Listing // by pass and offset
	lives  map[string]*life             // by draft id
}

// life is all that happened to one draft.
type life struct {
	versions []sim.Draft
	// ended is when it stopped being a draft, and fate what Gmail then says of it.
	ended            time.Time
	fate             string
	gets, failedGets []time.Time
}

func newSubject(m *sim.Mailbox, busy bool) *subject {
	s := &subject{Mailbox: m, busy: busy, passes: map[int]map[int]*sim.Listing{}, lives: map[string]*life{}}
	for _, d := range m.Drafts() {
		s.life(d.ID).versions = []sim.Draft{d}
	}
	return s
}

func (s *subject) life(id string) *life {
	if s.lives[id] == nil {
		s.lives[id] = new(life)
	}
	return s.lives[id]
}

func (s *subject) served(l *sim.Listing) {
	if l.Offset == 0 {
		s.passes[l.Pass] = map[int]*sim.Listing{}
	}
	s.passes[l.Pass][l.Offset] = l
}

// edit adds, saves, sends, discards or deletes one draft.
func (s *subject) edit(random *rand.Rand) {
	drafts := s.Drafts()
	d := sim.Generate(random.Uint64(), 1)[0]
	d.Date = time.Now().Truncate(time.Second)
	if len(drafts) > 0 && random.IntN(4) > 0 {
		d.ID = drafts[random.IntN(len(drafts))].ID
	}
	life := s.life(d.ID)
	if len(life.versions) == 0 || random.IntN(3) > 0 {
		life.versions = append(life.versions, s.Save(d))
		return
	}
	life.ended = time.Now()
	life.fate = []string{"sent", "discarded", "unknown"}[random.IntN(3)]
	map[string]func(string){"sent": s.Send, "discarded": s.Trash, "unknown": s.Remove}[life.fate](d.ID)
}

func (l *life) endedBy(t time.Time) bool { return !l.ended.IsZero() && !l.ended.After(t) }

// gotAlive reports whether a get found it a draft: since a time or, if its row
// can wait in a checkpoint, ever.
func (l *life) gotAlive(since time.Time, ever bool) bool {
	return slices.ContainsFunc(l.gets, func(at time.Time) bool {
		return (ever || !at.Before(since)) && !l.endedBy(at.Add(-1))
	})
}

var draftIDArgument = regexp.MustCompile(`"draftId":"([^"]*)"`)

// askedFor returns the draft that a get on either source names.
func askedFor(call *sim.Call) string {
	if call.Op == sim.GetDraft {
		return string(draftIDArgument.FindSubmatch(call.Body)[1])
	}
	return call.Request.PathValue("id")
}
