// Package server is the function's HTTP contract: a request in, a result out.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/draftsnap/export"
	"example.com/draftsnap/internal/app"
)

// Target is the name under which the function is registered and deployed.
const Target = "ExportDrafts"

// Server answers triggers.
type Server struct {
	job *export.Job
	// life, and not the request, bounds an attempt: a caller that hangs up
	// should not waste the calls already made.
	life    context.Context //nolint:containedctx // as in http.Server.BaseContext
	serving sync.RWMutex    // read-locked by each request
}

// New opens the job of a server that logs to w. When ctx ends, attempts keep
// what is finished and answer.
func New(ctx context.Context, settings export.Settings, network export.Network, w io.Writer) (*Server, error) {
	settings.Budget = cmp.Or(settings.Budget, app.DefaultBudget)
	job, err := network.Open(ctx, settings)
	if err != nil {
		return nil, err
	}
	job.Log = NewLogger(w)
	return &Server{job: job, life: ctx}, nil
}

// Drain waits for the server's context to end and its requests to be answered.
func (s *Server) Drain() {
	<-s.life.Done()
	s.serving.Lock() // never unlocked: the process is about to exit
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, errMethod)
		return
	}
	trigger, forced, err := readTrigger(w, r)
	if err != nil {
		refuse(w, err)
		return
	}
	job := *s.job
	job.Log = withTrace(job.Log, r)
	result, err := job.Run(s.life, trigger)
	if err != nil {
		refuse(w, err)
		return
	}
	reply(w, status(result, trigger.IsTask(), forced), result)
}

// status tells Cloud Scheduler and Cloud Tasks whether to try again.
func status(r *export.Result, task, forced bool) int {
	switch {
	case r.Status == export.Queued:
		return http.StatusAccepted
	case r.Status == export.Complete,
		task && !r.Retry,
		forced && r.Exported > 0: // its retry would be a whole new run
		return http.StatusOK
	}
	return http.StatusInternalServerError
}

var errMethod = errors.New("use POST")

type refusal struct {
	Error string `json:"error"`
}

func refuse(w http.ResponseWriter, err error) {
	code := http.StatusBadRequest
	switch {
	case errors.Is(err, errMethod):
		code = http.StatusMethodNotAllowed
	case errors.Is(err, errBodySize):
		code = http.StatusRequestEntityTooLarge
	case errors.Is(err, export.ErrConflict):
		code = http.StatusConflict
	}
	reply(w, code, &refusal{err.Error()})
}

// reply sends the whole answer at once, since the process may be about to exit.
func reply[T export.Result | refusal](w http.ResponseWriter, code int, v *T) {
	body, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(code)
	_, _ = w.Write(append(body, '\n')) // a caller that has gone needs no answer
	_ = http.NewResponseController(w).Flush()
}
