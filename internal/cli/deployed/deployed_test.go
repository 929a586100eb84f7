package deployed

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/sim"
	"example.com/draftsnap/internal/simtest"
)

func TestRunsPerDay(t *testing.T) {
	saturday := time.Date(2027, time.January, 2, 13, 0, 0, 0, time.UTC)
	for schedule, want := range map[string]int{
		"0 3 * * *":          1,
		"0 0 * * *":          1,
		"*/15 * * * *":       96,
		"0 9-17 * * MON-FRI": 9,
		"0 3 * * 7":          1,
		"0 3 * * 5-7":        1,
		"0 3 1 7 *":          1,
	} {
		if got, err := (&Job{Schedule: schedule}).RunsPerDay(saturday); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", schedule, got, err, want)
		}
	}
}

func TestFindSaysWhatToDo(t *testing.T) {
	for fix, reply := range map[string]sim.Reply{
		"Delete the one":            sim.JSON(http.StatusOK, `{"functions":[{"name":"p/locations/a/functions/draftsnap"},{"name":"p/locations/b/functions/draftsnap"}]}`),
		"Try again":                 sim.JSON(http.StatusOK, `{"unreachable":["europe-west1"]}`),
		"./deploy.sh":               sim.APIError(http.StatusForbidden, "", "Cloud Functions API has not been used in project 1000 before or it is disabled."),
		"set-quota-project":         sim.APIError(http.StatusForbidden, "", "Cloud Functions API has not been used in project 764086051850 before or it is disabled."),
		"application-default login": sim.APIError(http.StatusUnauthorized, "", "Request had invalid authentication credentials."),
	} {
		google := simtest.New(t)
		google.Inject(func(*sim.Call) sim.Fault { return sim.Answer(reply) })
		_, cloud := google.Network.Clients()
		if _, err := Find(t.Context(), cloud, sim.Project); !strings.Contains(fault.Explain(err, "", "").Fix, fix) {
			t.Errorf("got %+v, want a fix with %q", fault.Explain(err, "", ""), fix)
		}
	}
}
