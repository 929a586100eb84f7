package export

import "sync"

// Progress is how far an attempt has come.
type Progress struct {
	// Warning is the one in the result, known from the start.
	Warning string
	// Done of Due mailboxes are over, and Drafts have been read.
	Done, Due, Drafts int
}

// progress reports to Job.Progress.
type progress struct {
	report func(Progress)

	mu  sync.Mutex
	now Progress
}

func (p *progress) start(report func(Progress), first Progress) {
	p.report = report
	p.now = first
	p.advance(0, 0)
}

func (p *progress) advance(mailboxes, drafts int) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now.Done += mailboxes
	p.now.Drafts += drafts
	p.report(p.now)
}
