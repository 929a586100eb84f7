package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/cli/signin"
)

// mailboxArg is an address on the command line, in its one spelling.
type mailboxArg string

func (m *mailboxArg) UnmarshalText(text []byte) error {
	mailbox, err := address.Parse(string(text))
	*m = mailboxArg(mailbox)
	return err
}

// enrolFlags are what login and import share.
type enrolFlags struct {
	For            mailboxArg `placeholder:"ADDRESS" help:"Refuse any other account."`
	SecretLocation []string   `placeholder:"REGION" help:"Where Secret Manager keeps a new secret (default: Google chooses)."`
}

// open finds out that the secrets are out of reach before anyone is asked to consent.
func (f *enrolFlags) open(ctx context.Context, e *env) (*app.App, error) {
	a, err := e.open(ctx)
	if err != nil {
		return nil, err
	}
	if len(f.SecretLocation) > 0 && !projectSecrets(a.Settings) {
		return nil, usageError{errors.New("--secret-location is for Secret Manager; add --project ID or --secrets projects/ID")}
	}
	_, err = a.Vault.List(ctx)
	return a, err
}

func (f *enrolFlags) enrol(ctx context.Context, e *env, a *app.App, c account.Credential) error {
	done, err := signin.Enrolment{For: string(f.For), Locations: f.SecretLocation}.Enrol(ctx, a, c)
	if err != nil {
		return err
	}
	how := "stored as"
	if done.Replaced {
		how = "replaced in"
	}
	e.say(fmt.Sprintf("Signed in %s: the token works, and is %s %s.", done.Mailbox, how, done.Secret))
	for _, warning := range done.Warnings {
		e.note("Warning: " + warning)
	}
	return nil
}

func readClient(name string) (*signin.Client, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, usageError{fmt.Errorf("--client: %w; give the JSON file of an OAuth client, from %s", err, signin.Clients)}
	}
	defer file.Close()
	client, err := signin.ReadClient(file, name)
	if err != nil {
		return nil, usageError{err}
	}
	return client, nil
}
