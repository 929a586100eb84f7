package account_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/sim"
	"example.com/draftsnap/internal/simtest"
)

const ana, bo, cy = "ana@example.com", "bo@example.com", "cy@example.com"

// workspace is ana, bo and cy, all delegated, and an empty folder of tokens.
type workspace struct {
	*simtest.Cloud
	accounts *account.Accounts
	folder   account.Folder
	users    map[string]*sim.Mailbox
}

func inWorkspace(t *testing.T, test func(*testing.T, *workspace)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &workspace{Cloud: simtest.New(t), folder: account.Folder(t.TempDir()), users: map[string]*sim.Mailbox{}}
		w.Granted = []string{sim.ReadScope, sim.DirectoryScope}
		for _, user := range []string{ana, bo, cy} {
			w.users[user] = w.AddUser(user)
		}
		operator := &oauth2.Transport{Base: w.Network.Transport, Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: sim.CloudToken})}
		w.accounts = &account.Accounts{Secrets: w.folder, HTTP: &http.Client{Transport: w.Network.Transport}, Delegation: &account.Delegation{
			Account: sim.Delegate, Admin: ana, Users: account.Users{Directory: true},
			Cloud: &http.Client{Transport: operator}, Signs: rate.NewLimiter(rate.Inf, 1),
		}}
		test(t, w)
	})
}

// signIn stores m's token under the name of mailbox.
func (w *workspace) signIn(t *testing.T, mailbox string, m *sim.Mailbox) archive.Entry {
	t.Helper()
	credential, err := account.ParseCredential(m.TokenFile())
	if err != nil {
		t.Fatal(err)
	}
	id, _, err := account.Save(t.Context(), w.folder, mailbox, credential, nil)
	if err != nil {
		t.Fatal(err)
	}
	return archive.Entry{Mailbox: mailbox, Secret: id}
}

func (w *workspace) open(t *testing.T, e archive.Entry) *account.Grant {
	t.Helper()
	grant, err := w.accounts.Open(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	return grant
}

func TestListGivesEachMailboxOnce(t *testing.T) {
	inWorkspace(t, func(t *testing.T, w *workspace) {
		w.signIn(t, ana, w.users[ana])
		w.signIn(t, bo, w.users[bo])
		w.signIn(t, "zed@example.org", w.users[cy])
		w.users[bo].Suspended = true
		w.accounts.Exclude = []string{"zed@example.org", cy, "nobody@example.com"}
		entries, err := w.accounts.List(t.Context())
		var got []string
		for _, e := range entries {
			got = append(got, fmt.Sprintf("%s|%s|%s", e.Mailbox, e.Secret, e.Skipped))
		}
		want := []string{ana + "||", bo + "|bo@example.com.json|", cy + "||excluded", "zed@example.org|zed@example.org.json|excluded"}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestDirectoryQuotaIsWaitedOut(t *testing.T) {
	inWorkspace(t, func(t *testing.T, w *workspace) {
		w.Inject(func(c *sim.Call) sim.Fault {
			if c.Op == sim.UsersList && c.N == 1 {
				return sim.Answer(sim.APIError(http.StatusForbidden, "quotaExceeded", "Quota exceeded"))
			}
			return nil
		})
		entries, err := w.accounts.List(t.Context())
		if calls := w.TakeStats().Calls[sim.UsersList]; err != nil || len(entries) != 3 || calls != 2 {
			t.Errorf("%d mailboxes in %d calls, %v", len(entries), calls, err)
		}
	})
}

func TestRefusedDelegationHasAFixThatFits(t *testing.T) {
	for _, test := range []struct {
		answer sim.Reply
		code   fault.Code
		fix    string
	}{
		{sim.OAuthError(401, "unauthorized_client", "Unauthorized"), fault.DelegationMissing, "describe " + sim.Delegate},
		{sim.OAuthError(403, "access_denied", "Requested client not authorized."), fault.DelegationMissing, "Domain Wide Delegation"},
		{sim.OAuthError(400, "invalid_grant", "Invalid email or User ID"), fault.NoMailbox, "DRAFTSNAP_EXCLUDE"},
		{sim.OAuthError(400, "invalid_grant", "Invalid JWT: Token must be a short-lived token."), fault.AssertionRefused, "clock"},
		{sim.OAuthError(400, "invalid_grant", "Invalid signature for token."), fault.AssertionRefused, "enabled"},
		{sim.OAuthError(401, "disabled_client", "Disabled"), fault.ClientInvalid, "DRAFTSNAP_DELEGATE"},
		{sim.OAuthError(400, "admin_policy_enforced", "Policy"), fault.AdminBlocked, "DRAFTSNAP_DELEGATE"},
		{sim.OAuthError(503, "access_denied", ""), fault.Unavailable, "network"},
	} {
		inWorkspace(t, func(t *testing.T, w *workspace) {
			w.Inject(func(c *sim.Call) sim.Fault {
				if c.Op == sim.Token {
					return sim.Answer(test.answer)
				}
				return nil
			})
			_, err := w.open(t, archive.Entry{Mailbox: bo}).Token(t.Context(), "")
			got := fault.Explain(err, bo, "")
			if got.Code != test.code || !strings.Contains(got.Fix, test.fix) {
				t.Errorf("%s: got %+v", test.answer.Body, got)
			}
		})
	}
}

func TestTokenIsKeptUntilItIsRefusedOrOld(t *testing.T) {
	inWorkspace(t, func(t *testing.T, w *workspace) {
		grant := w.open(t, w.signIn(t, ana, w.users[ana]))
		token := func(refused string) string {
			access, err := grant.Token(t.Context(), refused)
			if err != nil {
				t.Fatal(err)
			}
			return access
		}
		first := token("")
		if token("") != first || grant.Identity() != archive.Verified {
			t.Errorf("the token was not kept, or its owner is %s", grant.Identity())
		}
		second := token(first)
		if second == first || token(first) != second {
			t.Error("a refused token must be replaced exactly once")
		}
		time.Sleep(58 * time.Minute)
		if token("") == second {
			t.Error("a token with two minutes left was given out")
		}
	})
}

func TestAnotherUsersTokenIsRefused(t *testing.T) {
	inWorkspace(t, func(t *testing.T, w *workspace) {
		_, err := w.open(t, w.signIn(t, bo, w.users[ana])).Token(t.Context(), "")
		if !fault.Is(err, fault.WrongAccount) {
			t.Errorf("got %v", err)
		}
	})
}

func TestReplacedTokenFileIsPrivateAndAlone(t *testing.T) {
	inWorkspace(t, func(t *testing.T, w *workspace) {
		name := filepath.Join(string(w.folder), w.signIn(t, ana, w.users[bo]).Secret)
		if err := os.Chmod(name, 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := w.open(t, w.signIn(t, ana, w.users[ana])).Token(t.Context(), ""); err != nil {
			t.Error(err)
		}
		files, _ := os.ReadDir(string(w.folder))
		info, err := os.Stat(name)
		if err != nil || len(files) != 1 || info.Mode() != 0o600 {
			t.Errorf("%v, %v, %v", files, info, err)
		}
	})
}
