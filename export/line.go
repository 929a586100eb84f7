package export

import (
	"context"
	"math"
	"slices"
	"sync"

	"example.com/draftsnap/internal/gmail"
)

// line keeps an attempt from spending its calls on more mailboxes than it can
// finish. Source mcp starts from the first page each time, so the calls of an
// unfinished mailbox are lost.
//
// The mailboxes at the front never wait. The others wait while their calls
// together reach an allowance. A mailbox leaves when it is stored or has failed.
type line struct {
	mu     sync.Mutex
	rule   lineRule
	places []*place
	// overtaken is what was spent by those who have left since the first in line
	// got a page. It counts against the allowance until the first leaves too, or
	// short mailboxes would spend the day's calls while a long one waits for its
	// own quota.
	overtaken int
	// probing is set if Google halted an earlier attempt. Until a call has
	// succeeded, only the first in line may make one.
	probing bool
}

// lineRule is a line's two numbers.
type lineRule struct {
	front     int // mailboxes
	allowance int // daily requests, of which a page costs ten
}

// capFraction is the part of the daily cap that those behind the first may spend.
const capFraction = 10

// newLineRule returns the rule for one of so many workers.
func newLineRule(q gmail.Quota, workers int) lineRule {
	switch {
	case q.Daily > 0:
		return lineRule{front: 1, allowance: q.Daily / capFraction / workers}
	case q.Project == 0:
		return lineRule{front: math.MaxInt}
	}
	// With no cap, what runs out is the budget. The front is as many as the
	// project's quota serves at full speed, and the others get a minute's calls.
	callsPerMinute := q.Project / workers / gmail.ListDraftsCost.Units
	return lineRule{
		front:     max(callsPerMinute/q.MailboxCallsPerMinute(), 1),
		allowance: callsPerMinute * gmail.ListDraftsCost.Daily,
	}
}

func newLine(rule lineRule, probing bool) *line { return &line{rule: rule, probing: probing} }

// place is one mailbox's place in a line.
type place struct {
	line     *line
	spent    int
	answered bool // a call of its has succeeded
	waiting  []*call
}

// call is one that waits to be let through.
type call struct {
	cost     int
	admitted chan struct{}
}

// join adds a place at the end of the line.
func (l *line) join() *place {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &place{line: l}
	l.places = append(l.places, p)
	return p
}

// wait returns when the mailbox may make a call that costs so many daily requests.
func (p *place) wait(ctx context.Context, cost int) error {
	l := p.line
	l.mu.Lock()
	if cost == 0 && !l.probing {
		l.mu.Unlock()
		return nil // source rest keeps the work of an unfinished mailbox
	}
	c := &call{cost: cost, admitted: make(chan struct{})}
	p.waiting = append(p.waiting, c)
	l.admit()
	l.mu.Unlock()
	select {
	case <-c.admitted:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// leave gives up the place, if it is still held.
func (p *place) leave() {
	l := p.line
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.places, p)
	if i < 0 {
		return
	}
	if i == 0 {
		l.overtaken = 0
	} else if l.places[0].answered {
		l.overtaken += p.spent
	}
	l.places = slices.Delete(l.places, i, i+1)
	l.admit()
}

// succeeded notes that Google has answered a call.
func (p *place) succeeded() {
	l := p.line
	l.mu.Lock()
	defer l.mu.Unlock()
	p.answered = true
	if l.probing {
		l.probing = false
		l.admit()
	}
}

// admit lets through, in order, every waiting call that the rule allows.
// The caller holds l.mu.
func (l *line) admit() {
	rule := l.rule
	if l.probing {
		rule = lineRule{front: 1}
	}
	others := l.overtaken
	for _, p := range l.places[min(rule.front, len(l.places)):] {
		others += p.spent
	}
	for i, p := range l.places {
		atFront := i < rule.front
		for len(p.waiting) > 0 && (atFront || others < rule.allowance) {
			c := p.waiting[0]
			p.waiting = p.waiting[1:]
			p.spent += c.cost
			if !atFront {
				others += c.cost
			}
			close(c.admitted)
		}
	}
}
