package doctor

import (
	"context"

	"example.com/draftsnap/internal/cli/signin"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

// maxCalls is 1% of a day's free calls of list_drafts.
const maxCalls = 5

// gmail makes one real call for each kind of token. The agent mark, the enabled
// APIs and the admin's rules show only then, and are the same for a whole client.
func (d *Doctor) gmail(ctx context.Context, working []token) {
	type kind struct {
		client     string
		draftsOnly bool
	}
	call := map[draft.Source]string{draft.MCP: "list_drafts", draft.REST: "drafts.list"}[d.App.Scope.Source]
	seen, calls := map[kind]bool{}, 0
	for _, t := range working {
		k := kind{t.grant.Client, t.grant.Terms().DraftsOnly()}
		if len(d.Only) == 0 && seen[k] {
			continue
		}
		if len(d.Only) == 0 && calls == maxCalls {
			d.Report(checkGmail.warn("not tried, nor any further OAuth client or domain, to save quota").about(t.mailbox).
				fix("Name the mailboxes to try: draftsnap doctor%s ADDRESS...", d.App.Flags))
			return
		}
		withheld, err := signin.Prove(ctx, d.App, t.grant)
		// A user without Gmail says nothing about the client.
		seen[k] = !fault.Is(err, fault.NoMailbox)
		calls++
		switch {
		case err != nil:
			d.Report(d.failed(checkGmail, t.mailbox, err))
		case withheld > 0:
			d.Report(checkGmail.warn("%s works, but Google withheld %s from the first page", call, term.Count(withheld, "draft", "drafts")).about(t.mailbox).
				fix("Review Admin console > Agents > Settings, or set DRAFTSNAP_SOURCE=rest, to which withholding does not apply."))
		default:
			d.Report(checkGmail.ok("%s works", call).about(t.mailbox))
		}
		if fault.Is(err, fault.DailyQuota) || stopsAll(err) {
			return
		}
	}
}
