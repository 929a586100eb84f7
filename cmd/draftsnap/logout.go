package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/cli/signin"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

type logoutCmd struct {
	Address  string `arg:"" help:"The mailbox, as draftsnap accounts lists it."`
	NoRevoke bool   `help:"Only remove the token, so that other tools with an OAuth client in the same project stay signed in."`
}

const revokeReach = "When a token is revoked, Google ends the user's tokens for every OAuth client in the same Google Cloud project."

func (*logoutCmd) Help() string {
	return revokeReach + " Snapshots stay until draftsnap forget."
}

func (c *logoutCmd) Run(ctx context.Context, e *env) error {
	a, err := e.open(ctx)
	if err != nil {
		return err
	}
	secrets, err := a.Vault.List(ctx)
	if err != nil {
		return err
	}
	secrets = slices.DeleteFunc(secrets, func(s account.Secret) bool { return !strings.EqualFold(s.Mailbox, strings.TrimSpace(c.Address)) })
	if len(secrets) == 0 {
		return fault.New(fault.NoMailboxes, "no token is stored for %q", c.Address).
			WithFix("List the mailboxes with draftsnap accounts%s. A delegated one has no token: to stop exporting it, add it to DRAFTSNAP_EXCLUDE.", a.Flags)
	}
	if !c.NoRevoke {
		e.note(revokeReach + " With --no-revoke, other tools stay signed in.")
	}
	for _, s := range secrets {
		if err := c.remove(ctx, e, a, s); err != nil {
			return err
		}
	}
	if a.Accounts.Delegation != nil {
		e.say("Delegation still exports the mailbox if DRAFTSNAP_USERS includes it. To stop that, add it to DRAFTSNAP_EXCLUDE.")
	}
	mailbox := secrets[0].Mailbox
	if strings.Contains(mailbox, "@") {
		e.say("Its snapshots remain, which Google's terms do not allow once access is revoked. To delete them:")
		fmt.Fprintf(e.stdout, "  draftsnap forget %s%s\n", term.Word(mailbox), a.Flags)
	}
	return nil
}

func (c *logoutCmd) remove(ctx context.Context, e *env, a *app.App, s account.Secret) (err error) {
	whyNot := "as you asked"
	if !c.NoRevoke {
		whyNot, err = signin.Revoke(ctx, a, s)
		if err != nil {
			return fault.From(err).WithFix("The token was kept. Try again, or add --no-revoke and have the user remove access at %s", signin.Connections)
		}
	}
	if err := a.Vault.Delete(ctx, s.ID); err != nil {
		return err
	}
	if whyNot == "" {
		e.say("Revoked and removed " + s.ID + ".")
	} else {
		e.say(fmt.Sprintf("Removed %s without revoking it (%s). Users can remove access at %s", s.ID, whyNot, signin.Connections))
	}
	return nil
}
