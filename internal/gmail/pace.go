package gmail

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// Pacer keeps calls inside the per-minute quota of each user and the project.
//
// A call's units are taken before it is sent and come back a minute after its
// reply. Wherever in between Google counted it, no window of Google's, fixed
// or sliding, can see more than the limit; and a small job never waits.
type Pacer struct {
	quota   Quota
	project *semaphore.Weighted // nil without a limit, or with drip
	drip    *rate.Limiter

	mu    sync.Mutex
	users map[string]*userWindow
}

type userWindow struct {
	units *semaphore.Weighted
	calls int // waiting or in the window; at 0 the entry is dropped
}

// dripMargin leaves room for calls that bunch up on the way.
const dripMargin = 0.97

// NewPacer returns a pacer for one of so many workers that share a project.
// With 0 workers, the process has the project to itself.
func NewPacer(q Quota, workers int) *Pacer {
	p := &Pacer{quota: q, users: map[string]*userWindow{}}
	if q.Project == 0 {
		return p
	}
	share := q.Project / max(workers, 1)
	if workers == 0 {
		p.project = semaphore.NewWeighted(int64(share))
		return p
	}
	// A worker's place in the queue passes from instance to instance, and its
	// window cannot follow. An even drip needs no memory.
	p.drip = rate.NewLimiter(rate.Limit(dripMargin*float64(share)/time.Minute.Seconds()), ListDraftsCost.Units)
	return p
}

// Take waits until a mailbox may spend units. The caller reports the reply by
// calling replied. shared is how much of the wait was for the project's quota.
func (p *Pacer) Take(ctx context.Context, mailbox string, units int) (replied func(), shared time.Duration, err error) {
	n := int64(units)
	user := p.join(mailbox)
	if err := acquire(ctx, user, n); err != nil {
		p.leave(mailbox, 0)
		return nil, 0, err
	}
	start := time.Now()
	err = p.takeProject(ctx, units)
	shared = time.Since(start)
	if err != nil {
		p.leave(mailbox, n)
		return nil, shared, err
	}
	if user == nil && p.project == nil {
		return func() {}, shared, nil
	}
	return func() {
		time.AfterFunc(time.Minute, func() {
			p.leave(mailbox, n)
			if p.project != nil {
				p.project.Release(n)
			}
		})
	}, shared, nil
}

func (p *Pacer) takeProject(ctx context.Context, units int) error {
	if p.drip == nil {
		return acquire(ctx, p.project, int64(units))
	}
	if p.drip.WaitN(ctx, units) != nil {
		return context.DeadlineExceeded // it fails early when the wait would outlast ctx
	}
	return nil
}

// acquire takes n from a limit, or nothing from no limit.
func acquire(ctx context.Context, limit *semaphore.Weighted, n int64) error {
	if limit == nil {
		return ctx.Err()
	}
	return limit.Acquire(ctx, n)
}

func (p *Pacer) join(mailbox string) *semaphore.Weighted {
	if p.quota.User == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.users[mailbox]
	if w == nil {
		w = &userWindow{units: semaphore.NewWeighted(int64(p.quota.User))}
		p.users[mailbox] = w
	}
	w.calls++
	return w.units
}

func (p *Pacer) leave(mailbox string, units int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.users[mailbox]
	if w == nil {
		return
	}
	w.units.Release(units)
	w.calls--
	if w.calls == 0 {
		delete(p.users, mailbox)
	}
}
