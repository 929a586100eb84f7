package gmail

import (
	"net/http"
	"testing"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

func TestClassify(t *testing.T) {
	for _, test := range []struct {
		no             refusal
		first, resumed fault.Code
	}{
		{refusal{status: 429, text: "Quota exceeded for 'Daily Free Requests'"}, fault.DailyQuota, fault.DailyQuota},
		{refusal{status: 200, text: "Quota exceeded for 'Requests per day'"}, fault.DailyQuota, fault.DailyQuota},
		{refusal{status: 200, text: "Resource has been exhausted (e.g. check quota)."}, fault.RateLimited, fault.RateLimited},
		{refusal{status: 200, text: "User-rate limit exceeded."}, fault.RateLimited, fault.RateLimited},
		{refusal{status: 200, code: rpcResourceExhausted}, fault.RateLimited, fault.RateLimited},
		{refusal{status: 403, reasons: "userRateLimitExceeded"}, fault.RateLimited, fault.RateLimited},
		{refusal{status: 403, reasons: "SERVICE_DISABLED"}, fault.APIDisabled, fault.APIDisabled},
		{refusal{status: 403, reasons: "ACCESS_TOKEN_SCOPE_INSUFFICIENT"}, fault.ScopeMissing, fault.ScopeMissing},
		{refusal{status: 403, reasons: "domainPolicy"}, fault.AdminBlocked, fault.AdminBlocked},
		{refusal{status: 403}, fault.PermissionDenied, fault.PermissionDenied},
		{refusal{status: 400, text: "Mail service not enabled"}, fault.NoMailbox, fault.NoMailbox},
		{refusal{status: 400, code: mcpHeaderRefused, text: "Header mismatch"}, fault.ProtocolRefused, fault.ProtocolRefused},
		{refusal{status: 200, code: mcpVersionRefused}, fault.ProtocolRefused, fault.ProtocolRefused},
		{refusal{status: 200, code: mcpNeedsApproval}, fault.ApprovalRequired, fault.ApprovalRequired},
		{refusal{status: 200, code: jsonrpcInternal}, fault.Unavailable, fault.Unavailable},
		{refusal{status: 502}, fault.Unavailable, fault.Unavailable},
		{refusal{status: 401}, fault.NotAgentClient, fault.GmailError},
		{refusal{status: 200, text: "Invalid argument"}, fault.Rejected, fault.GmailError},
		{refusal{status: 404}, fault.BadReply, fault.GmailError},
	} {
		first, resumed := test.no.classify(draft.MCP, false), test.no.classify(draft.MCP, true)
		if first != test.first || resumed != test.resumed {
			t.Errorf("%+v: got %s and %s", test, first, resumed)
		}
	}
	if got := (&refusal{status: http.StatusUnauthorized}).classify(draft.REST, false); got != fault.TokenRevoked {
		t.Errorf("401 on rest: got %s", got)
	}
}
