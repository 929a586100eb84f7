package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/cli/signin"
	"example.com/draftsnap/internal/cli/term"
)

type importCmd struct {
	Files  []string `arg:"" name:"file" predictor:"file" help:"Token files, or - for standard input."`
	Client string   `placeholder:"FILE" predictor:"file" help:"The OAuth client's JSON file, for tokens that are saved without it."`
	enrolFlags
}

func (*importCmd) Help() string {
	return "Takes the files of gcloud, Python's google-auth, GAM, Got Your Back, gws and Go's oauth2, and leaves them as they are. " +
		"A file that fails does not stop the others."
}

func (c *importCmd) Run(ctx context.Context, e *env) (err error) {
	if c.For != "" && len(c.Files) > 1 {
		return usageError{errors.New("--for names one mailbox; give it one file")}
	}
	e.mailbox = string(c.For)
	var client *signin.Client
	if c.Client != "" {
		client, err = readClient(c.Client)
		if err != nil {
			return err
		}
	}
	a, err := c.open(ctx, e)
	if err != nil {
		return err
	}
	failed := 0
	for _, name := range c.Files {
		err := c.importFile(ctx, e, a, name, client)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failed++
			e.complain(err)
		}
	}
	if len(c.Files) > 1 {
		fmt.Fprintf(e.stdout, "Imported %d of %s.\n", len(c.Files)-failed, term.Count(len(c.Files), "file", "files"))
	}
	if failed > 0 {
		return exitFailed
	}
	return nil
}

func (c *importCmd) importFile(ctx context.Context, e *env, a *app.App, name string, client *signin.Client) error {
	credential, err := readToken(e, name, client)
	if err != nil {
		return err
	}
	if err := c.enrol(ctx, e, a, credential); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func readToken(e *env, name string, client *signin.Client) (account.Credential, error) {
	if name == "-" {
		return signin.ReadToken(e.stdin, "standard input", client)
	}
	file, err := os.Open(name)
	if err != nil {
		return account.Credential{}, err
	}
	defer file.Close()
	return signin.ReadToken(file, name, client)
}
