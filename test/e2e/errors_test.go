package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/draftsnap/internal/sim"
)

// Each of Google's errors fails one mailbox of two, keeps Google's words, and is
// tried as often as it is worth, in this attempt and in the next.
func TestGooglesErrors(t *testing.T) {
	rpc := func(status int, rest string) sim.Reply { return sim.JSON(status, `{"jsonrpc":"2.0","id":1,`+rest+`}`) }
	for _, test := range []struct {
		op          sim.Op
		answer      sim.Reply
		code, words string
		calls       int
		retryable   bool
	}{
		{sim.ListDrafts, sim.ToolError(401, "Invalid credentials"), "not_agent_client", "Invalid credentials", 2, false},
		{sim.ListDrafts, sim.ToolError(403, "Request had insufficient authentication scopes."), "scope_missing", "insufficient", 1, false},
		{sim.ListDrafts, rpc(403, `"result":{"content":[{"type":"text","text":"insufficient authentication scopes"}]}`), "scope_missing", "insufficient", 1, false},
		{sim.ListDrafts, sim.ToolError(429, "Units per minute per user"), "rate_limited", "per minute", 8, true},
		{sim.ListDrafts, sim.ToolError(200, "Request contains an invalid argument."), "rejected", "invalid argument", 1, false},
		{sim.ListDrafts, sim.ToolError(200, "The caller does not have permission"), "permission_denied", "permission", 1, false},
		{sim.ListDrafts, sim.APIError(403, "forbidden", "Not for you"), "permission_denied", "Not for you", 1, false},
		{sim.ListDrafts, rpc(200, `"result":{"_meta":{"google.com/error":{"code":7,"message":"Denied"}}}`), "permission_denied", "Denied", 1, false},
		{sim.ListDrafts, sim.ToolError(200, "Your administrator has blocked third-party agents"), "admin_blocked", "blocked", 1, false},
		{sim.ListDrafts, rpc(200, `"error":{"code":-32021,"message":"Elicitation required"}`), "approval_required", "Elicitation", 1, false},
		{sim.ListDrafts, rpc(200, `"result":{"resultType":"input_required","structuredContent":{}}`), "approval_required", "approve", 1, false},
		{sim.ListDrafts, rpc(400, `"error":{"code":-32020,"message":"Header mismatch"}`), "protocol_refused", "Header mismatch", 1, false},
		{sim.ListDrafts, rpc(200, `"error":{"code":-32022,"message":"Unsupported version"}`), "protocol_refused", "Unsupported version", 1, false},
		{sim.ListDrafts, sim.ToolError(200, "Resource has been exhausted (e.g. check quota)."), "rate_limited", "exhausted", 8, true},
		{sim.ListDrafts, rpc(200, `"result":{"content":[{"text":"Quota exceeded, `+sim.Canary+`"}]}`), "rate_limited", "quota exceeded", 8, true},
		{sim.ListDrafts, rpc(200, `"result":{"structuredContent":{},"content":[{"text":"Internal error encountered."}]}`), "bad_reply", "text", 1, true},
		{sim.ListDrafts, sim.ToolError(200, "Precondition check failed."), "no_mailbox", "Precondition", 2, false},
		{sim.ListDrafts, sim.ToolError(503, "Overloaded"), "unavailable", "Overloaded", 5, true},
		{sim.ListDrafts, sim.JSON(502, "<html>"+sim.Canary), "unavailable", "HTTP 502", 5, true},
		{sim.ListDrafts, sim.JSON(200, "<html>"+sim.Canary), "unavailable", "not JSON", 5, true},
		{sim.ListDrafts, sim.ToolError(500, `{"drafts":[{"subject":"`+sim.Canary+`"}]}`), "unavailable", "HTTP 500", 5, true},
		{sim.ListDrafts, sim.ToolError(400, "Bad ya29."+sim.Canary+" for person1@example.org\x1b"+strings.Repeat("x", 9000)), "rejected", "xxx…", 1, false},

		{sim.DraftsList, sim.APIError(403, "domainPolicy", "The domain administrators have disabled Gmail apps."), "admin_blocked", "disabled", 1, false},
		{sim.DraftsList, sim.APIError(400, "failedPrecondition", "Mail service not enabled"), "no_mailbox", "not enabled", 1, false},
		{sim.DraftsList, sim.APIError(400, "failedPrecondition", "Precondition check failed."), "no_mailbox", "Precondition", 2, false},
		{sim.DraftsGet, sim.APIError(400, "failedPrecondition", "Precondition check failed."), "unavailable", "Precondition", 5, true},
		{sim.DraftsList, sim.APIError(403, "userRateLimitExceeded", "Slow down"), "rate_limited", "Slow down", 8, true},
		{sim.DraftsList, sim.JSON(200, `{"messages":[]}`), "bad_reply", "keys", 1, true},
		{sim.DraftsGet, sim.APIError(500, "backendError", "Backend Error"), "unavailable", "Backend", 5, true},
		{sim.DraftsGet, sim.JSON(404, "<html>"), "gmail_error", "HTTP 404", 1, true},
		{sim.DraftsGet, sim.JSON(200, `{}`), "bad_reply", "not the draft", 1, true},

		{sim.Token, sim.OAuthError(400, "invalid_grant", "Token has been expired or revoked."), "token_revoked", "expired or revoked", 1, false},
		{sim.Token, sim.JSON(400, `{"error":"invalid_grant","error_subtype":"invalid_rapt"}`), "reauth_required", "invalid_grant", 1, false},
		{sim.Token, sim.OAuthError(400, "admin_policy_enforced", "Policy"), "admin_blocked", "Policy", 1, false},
		{sim.Token, sim.OAuthError(401, "unauthorized_client", "Unauthorized"), "secret_invalid", "Unauthorized", 1, false},
		{sim.Token, sim.OAuthError(401, "invalid_client", "Bad GOCSPX-"+sim.Canary), "client_invalid", "Bad", 1, false},
		{sim.Token, sim.OAuthError(401, "deleted_client", "The OAuth client was deleted."), "client_invalid", "deleted", 1, false},
		{sim.Token, sim.OAuthError(400, "internal_failure", ""), "unavailable", "internal_failure", 5, true},
		{sim.Token, sim.JSON(503, sim.Canary), "unavailable", "HTTP 503", 5, true},
	} {
		t.Run(string(test.op)+" "+test.code, func(t *testing.T) {
			scenario(t, func(t *testing.T, w *world) {
				if test.op == sim.DraftsList || test.op == sim.DraftsGet {
					w.settings.Source = "rest"
				}
				w.AddMailbox(ana, sim.Generate(1, 1)...)
				w.Client = &sim.Client{ID: "another", Secret: "GOCSPX-another", Agent: true}
				other := w.AddMailbox(bo, sim.Generate(2, 3)...)
				calls := 0
				w.failOn(test.op, ana, func(rw http.ResponseWriter, r *http.Request, serve func() sim.Reply) {
					calls++
					sim.Answer(test.answer)(rw, r, serve)
				})
				trigger := firing(time.Now())
				r := w.post("", trigger...)
				f := w.failure(r, ana, test.code)
				contains(t, f.Message, test.words)
				equal(t, "retryable", f.Retryable, test.retryable)
				equal(t, "calls", calls, test.calls)
				equal(t, "counts", r.counts, counts{Mailboxes: 2, Exported: 1, Failed: 1, Drafts: 3})
				equal(t, "code in the receipt", w.receipts(r.Run)[ana].Code, test.code)
				w.whole(r.Run, other)

				time.Sleep(time.Minute)
				w.failure(w.post("", trigger...), ana, test.code)
				equal(t, "tried again by the next delivery", calls > test.calls, test.retryable)
				w.Inject(nil)
				time.Sleep(time.Minute)
				equal(t, "status when a person continues", w.resume(r.Run).Status, "complete")
			})
		})
	}
}

func TestPreconditionThatFailsOnceIsRetried(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		m := w.AddMailbox(ana, sim.Generate(1, 1)...)
		w.failOn(sim.ListDrafts, ana, sim.Answer(sim.ToolError(http.StatusOK, "Precondition check failed.")), 1)
		w.whole(w.complete().Run, m)
	})
}

func TestFixFitsTheSourceAndTheAccount(t *testing.T) {
	for _, test := range []struct {
		source         string
		op             sim.Op
		answer         sim.Reply
		code, fix, not string
	}{
		{"mcp", sim.ListDrafts, sim.ToolError(401, "Invalid credentials"), "permission_denied", "DRAFTSNAP_DELEGATE", "login"},
		{"rest", sim.DraftsList, sim.APIError(401, "authError", "Invalid credentials"), "permission_denied", "DRAFTSNAP_DELEGATE", "login"},
		{"mcp", sim.ListDrafts, sim.ToolError(403, "insufficient authentication scopes"), "scope_missing", "Delegation", "login"},
		{"mcp", sim.Token, sim.OAuthError(403, "access_denied", "Requested client not authorized."), "delegation_missing", "Delegation", "login"},
		{"mcp", sim.ListDrafts, sim.ToolError(200, "Invalid argument"), "rejected", "Upgrade", "DRAFTSNAP_QUERY"},
		{"rest", sim.DraftsList, sim.JSON(200, `{"nextPageToken":"A"}`), "paging_loop", "DRAFTSNAP_QUERY", "=rest"},
	} {
		t.Run(test.source+" "+test.code, func(t *testing.T) {
			scenario(t, func(t *testing.T, w *world) {
				user := w.workspace(1, 1)[0].Address
				w.settings.Source, w.settings.Users = test.source, "Ana Roe <"+user+">"
				w.failOn(test.op, user, sim.Answer(test.answer))
				fix := w.failure(w.post(""), user, test.code).Fix
				if !strings.Contains(fix, test.fix) || strings.Contains(fix, test.not) {
					t.Errorf("the fix is %q", fix)
				}
			})
		})
	}
}

func TestErrorInsideAGoodReplyOnPageTwo(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.AddMailbox(ana, sim.Generate(1, 150)...)
		w.failOn(sim.ListDrafts, ana, sim.Answer(sim.ToolError(http.StatusOK, "Something went wrong")), 2)
		equal(t, "retryable", w.failure(w.post(""), ana, "gmail_error").Retryable, true)
	})
}

func TestPassingFaultsAreRetriedFromTheSamePage(t *testing.T) {
	for name, fault := range map[string]sim.Fault{
		"503": sim.Answer(sim.JSON(http.StatusServiceUnavailable, "")), "401": sim.Answer(sim.JSON(http.StatusUnauthorized, "")),
		"429":   sim.Answer(sim.ToolError(http.StatusTooManyRequests, "Units per minute per user")),
		"reset": sim.Reset, "stall": sim.Stall, "cut": sim.Cut, "hang": sim.Hang, "truncate": sim.Truncate,
	} {
		for wire, wireName := range map[sim.Wire]string{sim.Both: "JSON", sim.Stream: "SSE"} {
			t.Run(name+" "+wireName, func(t *testing.T) {
				scenario(t, func(t *testing.T, w *world) {
					m := w.AddMailbox(ana, sim.Generate(1, 150)...)
					m.Wire = wire
					w.failOn(sim.ListDrafts, ana, fault, 2)
					w.whole(w.complete().Run, m)
					equal(t, "calls", w.TakeStats().Calls[sim.ListDrafts], 4)
				})
			})
		}
	}
}

func TestStreamThatStaysOpen(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		m := w.AddMailbox(ana, sim.Generate(1, 150)...)
		m.Wire = sim.Stream
		w.failOn(sim.ListDrafts, ana, func(rw http.ResponseWriter, r *http.Request, serve func() sim.Reply) {
			sim.Answer(serve())(rw, r, nil)
			_ = http.NewResponseController(rw).Flush()
			<-r.Context().Done()
		})
		r := w.complete()
		w.whole(r.Run, m)
		equal(t, "waited for the stream to end", r.took > 2*time.Second, false)
	})
}

func TestRevokedTokenSaysHowToSignInAgain(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		mailboxes := w.fleet(2, 3)
		w.AddMailbox(bo).Revoked = true
		const trace = "105445aa7843bc8bf206b12000100000"
		r := w.post("", "X-Cloud-Trace-Context", trace+"/1;o=1")
		f := w.failure(r, bo, "token_revoked")
		contains(t, f.Fix, "draftsnap login --client client_secret.json --project simulated --for "+bo)
		w.whole(r.Run, mailboxes...)

		line := logLine{
			Severity: "ERROR", Message: "A mailbox failed.", Event: "mailbox_failed", Trace: trace,
			Run: r.Run, Mailbox: bo, Code: f.Code, Fix: f.Fix, Error: f.Message,
		}
		equal(t, "failure lines", w.logged(line.Event), []logLine{line})
		line.Message, line.Event, line.Status, line.counts = "The run is incomplete.", "run_finished", "incomplete", r.counts
		line.changes = r.changes
		equal(t, "summary lines", w.logged(line.Event), []logLine{line})
	})
}

func TestUnusableSecretIsAFailedMailbox(t *testing.T) {
	for name, test := range map[string]struct {
		put                  func(w *world, good []byte)
		mailbox, code, words string
	}{
		"empty":        {func(w *world, _ []byte) { w.PutSecret("draftsnap-b", bo, nil) }, bo, "secret_invalid", "is empty"},
		"bare token":   {func(w *world, _ []byte) { w.PutSecret("draftsnap-b", bo, []byte("1//"+sim.Canary)) }, bo, "secret_invalid", "not a JSON object"},
		"no client":    {func(w *world, _ []byte) { w.PutSecret("draftsnap-b", bo, []byte(`{"refresh_token":"x"}`)) }, bo, "secret_invalid", "no client_id or client_secret"},
		"no version":   {func(w *world, _ []byte) { w.PutSecret("draftsnap-b", bo, nil).Versions = nil }, bo, "secret_invalid", "no versions"},
		"disabled":     {func(w *world, good []byte) { w.PutSecret("draftsnap-b", bo, good).Versions[0].State = "DISABLED" }, bo, "secret_invalid", "DISABLED"},
		"no address":   {func(w *world, good []byte) { w.PutSecret("draftsnap-b", "", good) }, "draftsnap-b", "secret_invalid", "annotation"},
		"a path":       {func(w *world, good []byte) { w.PutSecret("draftsnap-b", "../../x", good) }, "draftsnap-b", "secret_invalid", "annotation"},
		"another user": {func(w *world, good []byte) { w.PutSecret("draftsnap-b", bo, good) }, bo, "wrong_account", ana},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, w *world) {
				m := w.AddMailbox(ana, sim.Generate(1, 2)...)
				w.PutSecret("not-draftsnap-c", cy, m.TokenFile())
				test.put(w, m.TokenFile())
				r := w.post("")
				contains(t, w.failure(r, test.mailbox, test.code).Message, test.words)
				w.whole(r.Run, m)
				equal(t, "calls", w.TakeStats().Calls[sim.ListDrafts], 1)
			})
		})
	}
}

func TestSecretCannotRedirectItsToken(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		m := w.AddUser(ana, sim.Generate(1, 2)...)
		m.Scopes = []string{sim.ReadScope}
		payload := strings.Replace(string(m.TokenFile()), "{", "\ufeff{\r\n"+`"token_uri":"https://example.org/token",`, 1)
		w.PutSecret("draftsnap-a", " Ana@Example.com", []byte(payload))
		r := w.complete()
		w.whole(r.Run, m)
		equal(t, "identity with no ID token", w.receipts(r.Run)[ana].Identity, "unverified")
	})
}

func TestSharedFailureStopsOnlyThoseWhoShareIt(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Concurrency = 4
		w.Client.APIOff = true
		w.fleet(40, 1)
		w.Client = &sim.Client{ID: "another", Secret: "GOCSPX-another", Agent: true}
		other := w.AddMailbox("zed@example.com", sim.Generate(1, 1)...)
		r := w.post("")
		w.failure(r, "user0000@example.com", "api_disabled")
		w.whole(r.Run, other)
		equal(t, "counts", r.counts, counts{Mailboxes: 41, Exported: 1, Failed: 40, Drafts: 1})
		equal(t, "calls", w.TakeStats().Calls[sim.ListDrafts], 4+1)
		equal(t, "lines", len(w.logged("mailbox_failed")), 1)
		equal(t, "the last one's receipt", w.receipts(r.Run)["user0039@example.com"].Code, "api_disabled")

		w.resume(r.Run)
		equal(t, "calls to see whether it is mended", w.TakeStats().Calls[sim.ListDrafts], 1)
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestPanicFailsOneMailbox(t *testing.T) {
	for source, bomb := range map[string]string{"mcp": "/mcp/v1", "rest": "/drafts/"} {
		t.Run(source, func(t *testing.T) {
			scenario(t, func(_ *testing.T, w *world) {
				w.settings.Source, w.settings.Concurrency = source, 1
				w.AddMailbox(ana, sim.Generate(1, 1)...)
				other := w.AddMailbox(bo, sim.Generate(2, 1)...)
				next, armed := w.Network.Transport, true
				w.Network.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
					if strings.Contains(r.URL.Path, bomb) && armed {
						armed = false
						panic(sim.Canary)
					}
					return next.RoundTrip(r)
				})
				r := w.post("")
				w.failure(r, ana, "internal")
				w.whole(r.Run, other)
			})
		})
	}
}

func TestStalledMailboxDelaysNobody(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.AddMailbox(ana)
		w.fleet(5, 120)
		w.failOn(sim.ListDrafts, ana, sim.Stall)
		start := time.Now()
		r := w.post("")
		contains(t, w.failure(r, ana, "unavailable").Message, "timed out")
		for mailbox, receipt := range w.receipts(r.Run) {
			if took := receipt.Finished.Sub(start); took > 3*time.Minute || mailbox != ana && took > 2*time.Second {
				t.Errorf("%s took %v", mailbox, took)
			}
		}
	})
}
