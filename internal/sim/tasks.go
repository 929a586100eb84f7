package sim

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Queue is the simulated Cloud Tasks queue, and Invoker the account that its
// tasks must call as.
const (
	Queue   = "projects/" + Project + "/locations/here/queues/draftsnap"
	Invoker = "invoker@" + Project + ".iam.gserviceaccount.com"
)

type taskQueue struct {
	names   map[string]bool
	waiting []task
}

type task struct {
	body     []byte
	delay    time.Duration
	due      time.Time // zero until a dispatcher has seen the task
	attempts int
}

func (g *Google) taskCreate(c *Call) Reply {
	var request struct {
		Task struct {
			Name         string    `json:"name"`
			ScheduleTime time.Time `json:"scheduleTime"`
			Request      struct {
				URL  string `json:"url"`
				Body []byte `json:"body"`
				OIDC struct {
					Account  string `json:"serviceAccountEmail"`
					Audience string `json:"audience"`
				} `json:"oidcToken"`
			} `json:"httpRequest"`
		} `json:"task"`
	}
	err := json.Unmarshal(c.Body, &request)
	t := request.Task
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err != nil, len(t.Request.Body) > 100_000, t.Request.OIDC.Audience != t.Request.URL:
		return APIError(http.StatusBadRequest, "badRequest", "Request contains an invalid argument.")
	case !strings.HasPrefix(t.Name, Queue+"/tasks/"):
		return APIError(http.StatusNotFound, "notFound", "Queue does not exist.")
	case t.Request.OIDC.Account != Invoker:
		return APIError(http.StatusForbidden, "forbidden", `The principal lacks IAM permission "iam.serviceAccounts.actAs".`)
	case g.tasks.names[t.Name]:
		return APIError(http.StatusConflict, "alreadyExists", "Requested entity already exists")
	case g.tasks.names == nil:
		g.tasks.names = map[string]bool{}
	}
	g.tasks.names[t.Name] = true
	g.tasks.waiting = append(g.tasks.waiting, task{body: t.Request.Body, delay: max(time.Until(t.ScheduleTime), 0)})
	return ok(struct {
		Name string `json:"name"`
	}{t.Name})
}

// Dispatch is how the queue delivers.
type Dispatch struct {
	// Deliver makes a task's request, and returns the HTTP status or 0.
	Deliver func(body []byte) int
	Workers int
	// Unruly, if not nil, makes deliveries late, repeated and out of order.
	Unruly *rand.Rand
	// Haste divides every delay, for work in real time. 0 is 1.
	Haste time.Duration
}

// The retries of the queue that deploy.sh makes.
const (
	maxAttempts = 20
	minBackoff  = time.Minute
	maxBackoff  = 10 * time.Minute
)

// RunQueue delivers tasks until none is left.
func (g *Google) RunQueue(ctx context.Context, d Dispatch) {
	var waiting []task
	add := func(t task, delay time.Duration) {
		if d.Unruly != nil {
			delay += time.Duration(d.Unruly.Int64N(int64(time.Minute)))
		}
		t.due = time.Now().Add(delay / max(d.Haste, 1))
		at := slices.IndexFunc(waiting, func(w task) bool { return w.due.After(t.due) })
		if at < 0 {
			at = len(waiting)
		}
		waiting = slices.Insert(waiting, at, t)
	}
	ended := make(chan *task, d.Workers) // a task to try again, or nil
	for running := 0; ctx.Err() == nil; {
		for _, t := range g.takeTasks() {
			add(t, t.delay)
			if d.Unruly != nil && d.Unruly.IntN(3) == 0 {
				add(t, t.delay)
			}
		}
		var next <-chan time.Time
		if len(waiting) > 0 && running < d.Workers {
			next = time.After(time.Until(waiting[0].due))
		} else if running == 0 {
			return
		}
		select {
		case <-next:
			running++
			go func(t task) {
				t.attempts++
				status := d.Deliver(t.body)
				if status >= http.StatusOK && status < http.StatusMultipleChoices || t.attempts == maxAttempts {
					ended <- nil
				} else {
					ended <- &t
				}
			}(waiting[0])
			waiting = waiting[1:]
		case t := <-ended:
			running--
			if t != nil {
				add(*t, min(minBackoff<<(t.attempts-1), maxBackoff))
			}
		}
	}
}

func (g *Google) takeTasks() []task {
	g.mu.Lock()
	defer g.mu.Unlock()
	tasks := g.tasks.waiting
	g.tasks.waiting = nil
	return tasks
}
