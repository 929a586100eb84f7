package account

import (
	"context"
	"encoding/base64"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
	"golang.org/x/sync/semaphore"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
)

// earlyRenewal gives up the last twentieth of a token's life, three minutes of
// the usual hour: a call may wait a minute for quota after it has its token.
const earlyRenewal = 20

// Grant hands out access tokens for one mailbox.
type Grant struct {
	// Client is equal for grants that Google refuses together: those of one
	// OAuth client and secret, or of one domain's delegation.
	Client string

	mailbox   string
	fetch     TokenRequest
	lock      *semaphore.Weighted // a mutex that a waiter can give up on
	token     *oauth2.Token
	identity  archive.Identity
	delegated bool
}

func newGrant(mailbox, clientKey string, identity archive.Identity, fetch TokenRequest) *Grant {
	return &Grant{
		Client: clientKey, mailbox: mailbox, fetch: fetch, lock: semaphore.NewWeighted(1),
		identity: identity, delegated: identity == archive.Delegated,
	}
}

// Token returns a live access token other than refused, which may be empty.
// It asks Google only when it must, and is safe for concurrent use.
func (g *Grant) Token(ctx context.Context, refused string) (string, error) {
	if err := g.lock.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer g.lock.Release(1)
	if g.token.Valid() && g.token.AccessToken != refused {
		return g.token.AccessToken, nil
	}
	token, err := g.fetch(ctx)
	if err != nil {
		return "", err
	}
	owner := Owner(token)
	if owner != "" && g.mailbox != "" {
		if owner != g.mailbox {
			return "", fault.New(fault.WrongAccount, "the token for %s belongs to %.254q", g.mailbox, owner)
		}
		g.identity = archive.Verified
	}
	if !token.Expiry.IsZero() {
		token.Expiry = token.Expiry.Add(-time.Until(token.Expiry) / earlyRenewal)
	}
	g.token = token
	return token.AccessToken, nil
}

// Delegated reports whether the tokens come by domain-wide delegation.
func (g *Grant) Delegated() bool { return g.delegated }

// Identity says how the mailbox's owner is known, once Token has returned.
func (g *Grant) Identity() archive.Identity { return g.identity }

// Owner returns the lower-cased address in the ID token that came with an
// access token, or "". The signature is not checked: the token came straight
// from Google, over TLS.
func Owner(token *oauth2.Token) string {
	jwt, _ := token.Extra("id_token").(string)
	_, rest, _ := strings.Cut(jwt, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	var claims struct {
		Email string `json:"email"`
	}
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	return strings.ToLower(claims.Email)
}
