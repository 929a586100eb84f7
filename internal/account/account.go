// Package account knows which mailboxes there are, and gets a token for each:
// from a stored refresh token, or by domain-wide delegation.
package account

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
)

// Accounts is the configured set of mailboxes.
type Accounts struct {
	Secrets Secrets
	// Delegation is nil without DRAFTSNAP_DELEGATE.
	Delegation *Delegation
	// Exclude holds the lower-case addresses that are skipped, however they are reached.
	Exclude []string
	// HTTP reaches Google's token endpoint. It adds no credentials.
	HTTP *http.Client
}

// List returns each mailbox once, sorted. Delegation is preferred to a stored
// token, which can die; of several secrets, the one with the first id is used.
func (a *Accounts) List(ctx context.Context) ([]archive.Entry, error) {
	secrets, err := a.Secrets.List(ctx)
	if err != nil {
		return nil, err
	}
	var entries []archive.Entry
	if a.Delegation != nil {
		entries, err = a.Delegation.list(ctx, a.HTTP)
		if err != nil {
			return nil, err
		}
	}
	for _, s := range secrets {
		entries = append(entries, archive.Entry{Mailbox: s.Mailbox, Secret: s.ID})
	}
	slices.SortFunc(entries, func(a, b archive.Entry) int {
		return cmp.Or(strings.Compare(a.Mailbox, b.Mailbox), strings.Compare(a.Skipped, b.Skipped), strings.Compare(a.Secret, b.Secret))
	})
	entries = slices.CompactFunc(entries, func(a, b archive.Entry) bool { return a.Mailbox == b.Mailbox })
	for _, mailbox := range a.Exclude {
		i, found := slices.BinarySearchFunc(entries, mailbox, archive.Entry.Compare)
		if found {
			entries[i].Skipped = "excluded"
		}
	}
	return entries, nil
}

// Open returns the grant for a mailbox that List gave. It asks for no token yet.
func (a *Accounts) Open(ctx context.Context, e archive.Entry) (*Grant, error) {
	if _, err := address.Parse(e.Mailbox); err != nil {
		return nil, fault.New(fault.SecretInvalid,
			"%q names no mailbox: a secret needs the annotation mailbox=ADDRESS, and a token file the name ADDRESS.json", e.Secret)
	}
	if e.Secret == "" && a.Delegation != nil {
		return a.Delegation.grant(a.HTTP, e.Mailbox, GmailScope), nil
	}
	payload, err := a.Secrets.Read(ctx, e.Secret)
	if err != nil {
		return nil, err
	}
	credential, err := ParseCredential(payload)
	if err != nil {
		return nil, fault.New(fault.SecretInvalid, "%s %v", e.Secret, err)
	}
	return credential.Grant(a.HTTP, e.Mailbox), nil
}
