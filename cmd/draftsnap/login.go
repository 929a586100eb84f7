package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"github.com/pkg/browser"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/cli/signin"
	"example.com/draftsnap/internal/draft"
)

type loginCmd struct {
	Client    string        `required:"" placeholder:"FILE" predictor:"file" help:"The OAuth client's JSON file, from Google's console."`
	Scope     scopeArg      `default:"gmail.readonly" predictor:"scope" help:"What to ask for: gmail.readonly, or the narrower gmail.drafts.readonly for source rest."`
	NoBrowser bool          `help:"Only print the link, and take back the address that it leads to."`
	Timeout   time.Duration `default:"30m" help:"How long to wait for Google's answer."`
	enrolFlags
}

// scopeArg is a scope's URL. Its last element is enough on the command line.
type scopeArg string

func (s *scopeArg) UnmarshalText(text []byte) error {
	for _, scope := range []string{account.GmailScope, account.DraftsScope} {
		if string(text) == scope || string(text) == path.Base(scope) {
			*s = scopeArg(scope)
			return nil
		}
	}
	return fmt.Errorf("%q is neither gmail.readonly nor gmail.drafts.readonly", text)
}

func (*loginCmd) Help() string {
	return "The token is stored only once Gmail has listed drafts with it. " +
		"To enrol a colleague, give --no-browser --for ADDRESS and send them the link."
}

func (c *loginCmd) Run(ctx context.Context, e *env) error {
	e.mailbox = string(c.For)
	client, err := readClient(c.Client)
	if err != nil {
		return err
	}
	a, err := c.open(ctx, e)
	if err != nil {
		return err
	}
	if c.Scope == account.DraftsScope && a.Scope.Source == draft.MCP {
		e.note("Warning: only source rest is known to take gmail.drafts.readonly, and the source is mcp.")
	}
	credential, err := c.consent(ctx, e, a, client)
	if err != nil {
		return err
	}
	return c.enrol(ctx, e, a, credential)
}

func (c *loginCmd) consent(ctx context.Context, e *env, a *app.App, client *signin.Client) (account.Credential, error) {
	consent, err := signin.Ask(ctx, client, string(c.Scope), string(c.For))
	if err != nil {
		return account.Credential{}, err
	}
	defer consent.Close()
	fmt.Fprintf(e.stderr, "\nSign in at:\n\n%s\n\n", consent.Link)

	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	timer := time.AfterFunc(c.Timeout, func() {
		giveUp(fmt.Errorf("no answer from Google in %v; if the browser is on another machine, add --no-browser", c.Timeout))
	})
	defer timer.Stop()
	go func() {
		if !c.NoBrowser && openBrowser(consent.Link) == nil {
			return
		}
		// Without --no-browser, the link can still be opened by hand on this machine.
		if !readAnswer(e, consent) && c.NoBrowser {
			giveUp(errors.New("the input ended before Google's answer was pasted"))
		}
	}()
	answer, err := consent.Await(waiting)
	if err != nil {
		return account.Credential{}, err
	}
	return consent.Redeem(ctx, a.Accounts.HTTP, answer)
}

// openBrowser may not return until the browser is closed.
func openBrowser(link string) error {
	program := os.Getenv("BROWSER")
	if program != "" {
		return exec.Command(program, link).Run() //nolint:noctx // the browser must outlive us
	}
	browser.Stdout, browser.Stderr = nil, nil
	return browser.OpenURL(link)
}

// readAnswer asks until the right address is pasted, or the input ends.
func readAnswer(e *env, consent *signin.Consent) bool {
	e.note("On another machine, the browser ends at a page that does not load. Paste that page's address here:")
	lines := bufio.NewScanner(e.stdin)
	for lines.Scan() {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		err := consent.Deliver(lines.Text())
		if err == nil {
			return true
		}
		e.note(fmt.Sprintf("Try again: %v.", err))
	}
	return false
}
