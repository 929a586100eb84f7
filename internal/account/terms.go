package account

import (
	"slices"
	"strings"
	"time"
)

// DraftsScope is narrower than GmailScope: it reads drafts and no other mail.
// Source rest takes it.
const DraftsScope = "https://www.googleapis.com/auth/gmail.drafts.readonly"

// writingScopes can list drafts too, and more than draftsnap ever needs.
var writingScopes = []string{
	"https://mail.google.com/",
	"https://www.googleapis.com/auth/gmail.modify",
	"https://www.googleapis.com/auth/gmail.compose",
	"https://www.googleapis.com/auth/gmail.drafts",
}

// Terms is what Google said of a grant when it last gave a token.
type Terms struct {
	// Owner is empty if there was no ID token.
	Owner string
	// Scopes is empty if Google did not list them.
	Scopes []string
	// Ends is when the refresh token expires, if Google has set a time, as it
	// does while a consent screen is in Testing.
	Ends time.Time
}

// Terms may be called once Token has returned one.
func (g *Grant) Terms() Terms {
	scopes, _ := g.token.Extra("scope").(string)
	t := Terms{Owner: Owner(g.token), Scopes: strings.Fields(scopes)}
	seconds, _ := g.token.Extra("refresh_token_expires_in").(float64)
	if seconds > 0 {
		t.Ends = time.Now().Add(time.Duration(seconds) * time.Second)
	}
	return t
}

// Has reports whether any of the scopes was granted.
func (t Terms) Has(scopes ...string) bool {
	return slices.ContainsFunc(scopes, func(s string) bool { return slices.Contains(t.Scopes, s) })
}

// Writes reports whether the grant can change the mailbox.
func (t Terms) Writes() bool { return t.Has(writingScopes...) }

// DraftsOnly reports whether DraftsScope is the grant's one way to the drafts.
func (t Terms) DraftsOnly() bool { return t.Has(DraftsScope) && !t.Has(GmailScope) && !t.Writes() }

// LacksScope reports whether it is certain that the grant cannot list drafts.
func (t Terms) LacksScope() bool {
	return len(t.Scopes) > 0 && !t.Has(GmailScope, DraftsScope) && !t.Writes()
}
