// Package cloud plays the Google Cloud APIs that a deployment calls, and keeps
// their state. It is written for the real gcloud, and refuses what Google would:
// a disabled API, an unknown account or region, an unknown field.
package cloud

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/cloudfunctions/v2"

	"example.com/draftsnap/internal/sim"
)

// APIs are those that a Cloud serves, each under the path /NAME/.
var APIs = []string{
	"cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler", "cloudtasks",
	"iam", "monitoring", "run", "serviceusage", "storage",
}

// Cloud is one project. Read and set its fields while no call is under way.
type Cloud struct {
	State
	Project, Number string
	// Intercept, if it is set, chooses the fault of each call, or nil.
	Intercept func(Call) *Fault
	// BuildErrors end the next builds, one each.
	BuildErrors []string
	// Calls are those that were made, and Unknown those that nothing here serves.
	Calls   []Call
	Unknown []string
	// Source is the zip that was last uploaded.
	Source []byte

	mu        sync.Mutex
	mux       *http.ServeMux
	objects   *fakestorage.Server
	operation *cloudfunctions.Operation // the latest
}

// Call is one request.
type Call struct {
	// Method names the API's method, as in "iam.accounts.create".
	Method string
	Path   string
	// Changes is false for a call that only reads.
	Changes bool
}

// Fault is an error in the place of a call's reply.
type Fault struct {
	Error
	// TakesEffect lets the call happen all the same, as when a reply is lost.
	TakesEffect bool
}

// Error is an error of Google's APIs.
type Error struct {
	Code    int    `json:"code"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

func (e Error) Error() string { return e.Message }

// Denied is the error for a caller who lacks a permission.
var Denied = Error{http.StatusForbidden, "PERMISSION_DENIED", "The caller does not have permission"}

func invalid(format string, args ...any) error {
	return Error{http.StatusBadRequest, "INVALID_ARGUMENT", fmt.Sprintf(format, args...)}
}

func notFound(name string) error {
	return Error{http.StatusNotFound, "NOT_FOUND", "Resource '" + name + "' was not found"}
}

func exists(name string) error {
	return Error{http.StatusConflict, "ALREADY_EXISTS", name + " already exists"}
}

// New returns a new project, whose buckets keep their objects in objects.
func New(project, number string, objects *fakestorage.Server) *Cloud {
	c := &Cloud{State: newState(), Project: project, Number: number, mux: http.NewServeMux(), objects: objects}
	c.routeProject()
	c.routeAccounts()
	c.routeStorage()
	c.routeFunctions()
	c.routeScheduler()
	c.routeTasks()
	c.routeMonitoring()
	c.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		c.Unknown = append(c.Unknown, r.Method+" "+r.URL.String())
		sendError(w, invalid("no such method"))
	})
	return c
}

// customVerb is the end of a path such as queues/Q:purge, which is routed as queues/Q/purge.
var customVerb = regexp.MustCompile(`:([A-Za-z]+)$`)

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.URL.Path = customVerb.ReplaceAllString(r.URL.Path, "/$1")
	r.URL.RawPath = ""
	c.mux.ServeHTTP(w, r)
}

// none is the body of a request or reply that has no fields.
type none struct{}

// route serves one method, whose request has the body In.
func route[In, Out any](c *Cloud, method, pattern string, serve func(*http.Request, *In) (Out, error)) {
	api, _, _ := strings.Cut(method, ".")
	verb := method[strings.LastIndex(method, ".")+1:]
	changes := !slices.Contains([]string{"get", "list", "getIamPolicy", "testIamPermissions"}, verb)

	answer := func(r *http.Request) (Out, error) {
		var in In
		var out Out
		if err := c.admit(api, r); err != nil {
			return out, err
		}
		if err := decode(r.Body, &in); err != nil {
			return out, err
		}
		call := Call{Method: method, Path: r.URL.Path, Changes: changes}
		c.Calls = append(c.Calls, call)
		var fault *Fault
		if c.Intercept != nil {
			fault = c.Intercept(call)
		}
		if fault == nil {
			return serve(r, &in)
		}
		if fault.TakesEffect {
			_, _ = serve(r, &in)
		}
		return out, fault.Error
	}

	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		out, err := answer(r)
		if err != nil {
			sendError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out)
	})
}

// admit treats the caller as strictly as a service account is treated, whose
// calls all need the API enabled in this project.
func (c *Cloud) admit(api string, r *http.Request) error {
	if r.Header.Get("Authorization") != "Bearer "+sim.CloudToken {
		return Error{http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials."}
	}
	if !c.Enabled[api] {
		message := api + " API has not been used in project " + c.Number + " before or it is disabled."
		return apiOff(message)
	}
	if !slices.Contains([]string{"", "-", c.Project, c.Number}, r.PathValue("project")) {
		return Denied
	}
	return nil
}

func decode[T any](body io.Reader, into *T) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && err != io.EOF {
		return invalid("Invalid JSON payload received: %v", err)
	}
	return nil
}

// apiOff is the one error that clients tell by its reason.
type apiOff string

func (e apiOff) Error() string { return string(e) }

func sendError(w http.ResponseWriter, err error) {
	type detail struct {
		Reason string `json:"reason"`
	}
	type body struct {
		Error
		Errors []detail `json:"errors,omitempty"`
	}
	reply := body{Error: Error{http.StatusBadRequest, "INVALID_ARGUMENT", err.Error()}}
	_ = errors.As(err, &reply.Error)
	if errors.As(err, new(apiOff)) {
		reply = body{Error{http.StatusForbidden, "PERMISSION_DENIED", err.Error()}, []detail{{"accessNotConfigured"}}}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Code)
	_ = json.NewEncoder(w).Encode(map[string]body{"error": reply})
}
