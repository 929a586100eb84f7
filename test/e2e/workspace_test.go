package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"example.com/draftsnap/internal/sim"
)

// workspace adds n users and delegates them all, as read by the first.
func (w *world) workspace(n, drafts int) (users []*sim.Mailbox) {
	for i := range n {
		users = append(users, w.AddUser(fmt.Sprintf("user%04d@example.com", i), sim.Generate(uint64(i), drafts)...))
	}
	w.Granted = []string{sim.ReadScope, sim.DirectoryScope}
	w.settings.Delegate, w.settings.Admin, w.settings.Users = sim.Delegate, users[0].Address, "all"
	return users
}

func TestDelegation(t *testing.T) {
	for _, source := range []string{"mcp", "rest"} {
		t.Run(source, func(t *testing.T) {
			scenario(t, func(t *testing.T, w *world) {
				w.settings.Source = source
				users := w.workspace(5, 2)
				users[2].Suspended, users[3].Archived, users[4].NoLicence = true, true, true
				w.PutSecret("draftsnap-both", users[1].Address, users[1].TokenFile())
				outsider := w.AddMailbox("ana@example.org", sim.Generate(9, 2)...)
				outsider.Archived = true // to the directory; her own token still works

				r := w.complete()
				w.whole(r.Run, users[0], users[1], outsider)
				equal(t, "counts", r.counts, counts{Mailboxes: 3, Exported: 3, Skipped: 3, Drafts: 6})
				var got []string
				for _, m := range append(users, outsider) {
					receipt := w.receipts(r.Run)[m.Address]
					got = append(got, receipt.Outcome+" "+receipt.Reason+receipt.Identity)
				}
				equal(t, "receipts", got, []string{
					"exported delegated", "exported delegated", "skipped suspended", "skipped archived", "skipped no_mailbox", "exported verified",
				})
				equal(t, "tokens", w.TakeStats().Calls[sim.Token], 1+3)
			})
		})
	}
}

func TestNobodyIsIncludedUnlessNamed(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		users := w.workspace(3, 1)
		users[1].OrgUnit = "/Sales"
		w.settings.Users = ""
		w.failure(w.post(""), "", "no_mailboxes")
		w.settings.Users = "orgUnitPath=/Sales"
		w.whole(w.complete().Run, users[1])
		equal(t, "HTTP for a user outside", w.post(`{"mailboxes":["user0002@example.com"]}`).HTTP, http.StatusBadRequest)

		w.settings.Admin, w.settings.Users = "", "User0002@example.com;\r\n typo@example.com, user0002@example.com"
		r := w.post("")
		w.failure(r, "typo@example.com", "no_mailbox")
		w.whole(r.Run, users[2])
	})
}

func TestOneRefusedAddressIsNotAMissingGrant(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		users := w.workspace(3, 1)
		w.settings.Concurrency, w.settings.Users = 1, users[0].Address+","+users[1].Address+","+users[2].Address
		w.failOn(sim.Token, users[0].Address, sim.Answer(sim.OAuthError(http.StatusUnauthorized, "unauthorized_client", "Unauthorized")))
		r := w.post("")
		w.failure(r, users[0].Address, "no_mailbox")
		w.whole(r.Run, users[1:]...)
	})
}

func TestDirectoryThatFailsHalfwayFailsThePlan(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.workspace(1100, 0)
		w.failOn(sim.UsersList, w.settings.Admin, sim.Answer(sim.APIError(http.StatusForbidden, "forbidden", "Not Authorized")), 2)
		w.failure(w.post(""), "", "directory_failed")
		equal(t, "objects", len(w.objects("")), 0)
	})
}

func TestMissingGrantIsReportedOnce(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.workspace(30, 1)
		w.settings.Concurrency, w.Granted = 2, nil
		paste := []string{sim.Delegate, sim.ReadScope + "," + sim.DirectoryScope}
		contains(t, w.failure(w.post(""), "", "delegation_missing").Message, paste...)

		w.Granted = []string{sim.DirectoryScope}
		w.TakeStats()
		r := w.post("")
		contains(t, w.failure(r, "user0000@example.com", "delegation_missing").Message, paste...)
		equal(t, "failed", r.Failed, 30)
		equal(t, "lines", len(w.logged("mailbox_failed")), 1)
		equal(t, "tokens asked for", w.TakeStats().Calls[sim.Token], 1+2)

		w.settings.Delegate = "another@example.com"
		w.failure(w.post(""), "", "signing_denied")
	})
}
