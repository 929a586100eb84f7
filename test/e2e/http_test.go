package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/draftsnap/internal/sim"
)

func TestCallerCannotWidenARun(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.AddMailbox(ana)
		w.AddUser(bo)
		for body, words := range map[string]string{
			`{"view":"full"}`:                          `unknown field "view"`,
			`{"source":"rest"}`:                        `unknown field "source"`,
			`{"query":"x"}`:                            `unknown field "query"`,
			`{"store":"gs://elsewhere"}`:               `unknown field "store"`,
			`{"mailboxes":["bo@example.com"]}`:         "not one of the configured",
			`{"mailboxes":["../ana"]}`:                 "not an address",
			`{"mailboxes":[]}`:                         "empty",
			`{"mailboxes":"ana@example.com"}`:          "mailboxes has the wrong type",
			`{"mailboxes":["a@b.c"],"run":"x"}`:        "not both",
			`{"run":""}`:                               "not a run id",
			`{"run":"../20270102T030000Z-5f2c1a"}`:     "not a run id",
			`{"run":"20270102T030000Z-5f2c1a"}`:        "no run",
			`{"batch":0}`:                              "belong to the tasks",
			`{} {}`:                                    "not one JSON object",
			`[]`:                                       "not one JSON object",
			`mailboxes=ana@example.com`:                "not one JSON object",
			`{"mailboxes":["a@b.c"],"mailboxes":null}`: "not one JSON object",
		} {
			r := w.post(body)
			equal(t, "HTTP for "+body, r.HTTP, http.StatusBadRequest)
			contains(t, r.Error, words)
		}
		equal(t, "HTTP for a large body", w.post(strings.Repeat(" ", 1<<20+1)).HTTP, http.StatusRequestEntityTooLarge)
		equal(t, "HTTP for GET", w.send(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)).HTTP, http.StatusMethodNotAllowed)
		equal(t, "tokens asked for", w.TakeStats().Calls[sim.Token], 0)
		equal(t, "objects", len(w.objects("")), 0)
	})
}

func TestNarrowedRun(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		m := w.AddMailbox(ana, sim.Generate(1, 2)...)
		w.AddMailbox(bo)
		r := w.post("\ufeff"+`{"mailboxes":["ANA@example.com","ana@example.com"]}`+"\r\n", "Content-Type", "application/x-www-form-urlencoded")
		equal(t, "counts", r.counts, counts{Mailboxes: 1, Exported: 1, Drafts: 2})
		w.whole(w.resume(r.Run).Run, m)
	})
}

func TestRunThatCannotBeContinued(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.AddMailbox(ana)
		trigger := firing(time.Now())
		run, planned := w.complete(trigger...).Run, w.settings
		for _, change := range []func(){
			func() { w.settings.View = "full" },
			func() { w.settings.Source = "rest" },
			func() { w.settings.Query = "to:x" },
			func() { w.settings.Secrets = t.TempDir() },
			func() { time.Sleep(49 * time.Hour) },
		} {
			change()
			equal(t, "HTTP to continue", w.resume(run).HTTP, http.StatusConflict)
			equal(t, "HTTP to a redelivery", w.post("", trigger...).HTTP, http.StatusConflict)
			w.settings = planned
		}
	})
}

func TestNoMailboxesIsNotSuccess(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.failure(w.post(""), "", "no_mailboxes")
		w.settings.Secrets = "projects/another"
		w.failure(w.post(""), "", "secrets_denied")
	})
}

func TestFailuresAreCappedAndReceiptsHoldThemAll(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		for _, m := range w.fleet(130, 0) {
			m.Revoked = true
		}
		r := w.post("")
		equal(t, "failed, listed and recorded", []int{r.Failed, len(r.Failures), len(w.receipts(r.Run))}, []int{130, 100, 130})
	})
}

func TestAwkwardAddressStaysOneName(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.AddMailbox("_o'neil/run=x*@example.com", sim.Draft{ID: "a"})
		contains(t, w.snapshots(w.complete().Run)["%5Fo%27neil%2Frun%3Dx%2A@example.com"], `"mailbox":"_o'neil/run=x*@example.com"`)
	})
}

func TestMissingBucketSpendsNoQuota(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.AddMailbox(ana)
		w.settings.Store, w.Storage = "gs://misspelt", w.GCS.HTTPHandler()
		contains(t, w.failure(w.post("", firing(time.Now())...), "", "store_failed").Message, "gs://misspelt")
		calls := w.TakeStats().Calls
		delete(calls, sim.SecretList) // which races the listing that fails
		equal(t, "calls", calls, map[sim.Op]int{sim.ObjectGet: 1, sim.ObjectList: 1})
	})
}
