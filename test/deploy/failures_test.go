//go:build deploy

package deploy

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/draftsnap/test/deploy/cloud"
)

// failEachKindOfStep repeats a run until it succeeds. Each run is stopped by
// the first change of a kind that has not failed yet. The change takes effect
// and its reply is lost, which is the harder case.
func (s *site) failEachKindOfStep(args ...string) (kinds []string) {
	s.t.Helper()
	const lost = "the reply was lost"
	for {
		stopped := false
		s.Intercept = func(call cloud.Call) *cloud.Fault {
			if stopped && call.Changes {
				s.t.Errorf("%s was called after a failure", call.Method)
			}
			if !call.Changes || slices.Contains(kinds, call.Method) {
				return nil
			}
			stopped = true
			kinds = append(kinds, call.Method)
			return &cloud.Fault{Error: cloud.Error{Code: http.StatusBadRequest, Message: lost}, TakesEffect: true}
		}
		printed, err := s.run(args...)
		if err == nil && !stopped {
			return kinds
		}
		if err == nil || !stopped {
			s.t.Fatalf("after failures of %q: %v\n%s", kinds, err, printed)
		}
	}
}

func TestFailureAtEachKindOfStep(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	kinds := s.failEachKindOfStep(everything.flags...)
	equal(t, "state", s.State, everything.site(t).State)
	contains(t, strings.Join(kinds, " "), "buckets.insert", "buckets.setIamPolicy", "functions.create", "jobs.create", "alerts.create")
}

func TestFailureAtEachKindOfRemoval(t *testing.T) {
	t.Parallel()
	s := everything.site(t)
	kinds := s.failEachKindOfStep("--destroy")
	equal(t, "state", s.State, destroyed(*everything.state))
	contains(t, strings.Join(kinds, " "), "functions.delete", "queues.purge", "alerts.delete", "accounts.delete")
}

func TestFailedFirstBuild(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.BuildErrors = []string{"Build failed: out of disk"}
	s.fails("out of disk", everything.flags...)
	failed := s.Clone()

	// The function has no settings to read, and the retention rule must outlive that.
	s.refuses("the first deploy did not finish")
	s.refuses("the first deploy did not finish", "--bucket", "archive/mail")

	s.succeeds("--destroy")
	equal(t, "state after --destroy", s.State, destroyed(failed))

	// Roles that the failed run granted go when the next run does not want them.
	s.Restore(failed)
	s.succeeds(minimal.flags...)
	s.hasGrants(baseGrants(defaultBucket), ownerGrants(defaultBucket), ownerGrants("archive"))
	equal(t, "rules", rules(t, s.Buckets["archive"]), []string{ourRule("mail/", 90)})
}

func TestPassingErrorsAreWaitedOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.BuildErrors = []string{"Unable to retrieve the repository metadata for projects/simulated/locations/us-central1/repositories/gcf-artifacts."}
	once := map[string]cloud.Error{
		"cloudscheduler.locations.list":              {Code: http.StatusForbidden, Message: "Cloud Scheduler API has not been used in project 1000 before or it is disabled."},
		"iam.accounts.patch":                         {Code: http.StatusNotFound, Status: "NOT_FOUND", Message: "Unknown service account"},
		"cloudresourcemanager.projects.setIamPolicy": {Code: http.StatusBadRequest, Message: "Service account " + account("runtime") + " does not exist."},
	}
	s.Intercept = func(call cloud.Call) *cloud.Fault {
		err, fails := once[call.Method]
		if !fails {
			return nil
		}
		delete(once, call.Method)
		return &cloud.Fault{Error: err}
	}
	printed := s.succeeds(minimal.flags...)
	equal(t, "waits", strings.Count(printed, "waiting for Google Cloud"), 4)
	equal(t, "state", s.State, minimal.site(t).State)
}

func TestWaitingEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	delete(s.Enabled, "serviceusage")
	contains(t, s.refuses("has not been used in project", minimal.flags...), "(12/12)")
}

func TestDeniedIsNotAbsent(t *testing.T) {
	t.Parallel()
	s := everything.site(t)
	for _, read := range []string{"iam.accounts.list", "cloudfunctions.functions.list", "cloudscheduler.jobs.list", "storage.buckets.get"} {
		s.deny(read)
		s.refuses("does not have permission")
	}
}
