// Package signin turns a person's consent, or a token file, into a mailbox's
// secret, and takes it away again. Nothing is stored until Google has said whose
// the token is and Gmail has listed drafts with it.
package signin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/gmail"
)

// Enrolment says how a token is to be taken in.
type Enrolment struct {
	// For, if not empty, is the only mailbox that is accepted.
	For string
	// Locations are where Secret Manager keeps a new secret.
	Locations []string
}

// Enrolled is a mailbox whose token was stored.
type Enrolled struct {
	Mailbox, Secret string
	// Replaced is set if the mailbox had a secret before.
	Replaced bool
	Warnings []string
}

// Enrol proves a token and stores it. A token that it replaces or refuses is not
// revoked: that would end the user's tokens for every client in the project.
func (e Enrolment) Enrol(ctx context.Context, a *app.App, c account.Credential) (*Enrolled, error) {
	grant, owner, err := identify(ctx, a.Accounts.HTTP, c, e.For)
	if err != nil {
		return nil, err
	}
	if _, err := Prove(ctx, a, grant); err != nil {
		return nil, err
	}
	done := &Enrolled{Mailbox: owner, Warnings: Warnings(grant.Terms())}
	done.Secret, done.Replaced, err = account.Save(ctx, a.Vault, owner, c, e.Locations)
	if errors.Is(err, account.ErrOldVersions) {
		done.Warnings = append(done.Warnings, fmt.Sprintf("The token is stored, but %v. %s", err, fault.Explain(err, "", "").Fix))
	} else if err != nil {
		return nil, err
	}
	if done.Replaced && len(e.Locations) > 0 {
		done.Warnings = append(done.Warnings, "The secret exists, so its location stays. To move it, log out and in again.")
	}
	return done, nil
}

// Prove lists the first page of a mailbox as an export would, and returns how
// many drafts Google withheld from it. Only such a call proves a set-up.
func Prove(ctx context.Context, a *app.App, grant *account.Grant) (withheld int, err error) {
	client := *a.Gmail
	client.View = draft.Metadata // the content would only be thrown away
	page, err := client.Open(grant, gmail.OpenGate{}).Page(ctx, "")
	if fault.Is(err, fault.ScopeMissing) && grant.Terms().DraftsOnly() {
		err = fault.From(err).WithFix("Source %s refuses a token that has only gmail.drafts.readonly. "+
			"Set DRAFTSNAP_SOURCE=rest, or sign in with gmail.readonly: {login}", a.Scope.Source)
	}
	return page.Withheld.Total(), err
}

// CheckScope fails a grant that cannot list drafts, at no cost in quota.
func CheckScope(terms account.Terms) error {
	if terms.LacksScope() {
		return fault.New(fault.ScopeMissing, "the token has neither gmail.readonly nor gmail.drafts.readonly")
	}
	return nil
}

// Warnings returns what is amiss with a grant that works.
func Warnings(terms account.Terms) (warnings []string) {
	if !terms.Ends.IsZero() {
		warnings = append(warnings, "Google ends this sign-in on "+terms.Ends.UTC().Format(time.DateOnly)+
			". If the consent screen is in Testing, publish it or make it Internal, then sign in again.")
	}
	if terms.Writes() {
		warnings = append(warnings, "This token can also change and send mail. draftsnap never does, and draftsnap login gets a read-only one.")
	}
	return warnings
}
