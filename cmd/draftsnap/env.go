package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/cli/deployed"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

// env is what a command runs in. Results go to stdout, and all else to stderr.
type env struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	network        app.Network
	settings       app.Settings

	// With a project, open takes the settings from its function, and then flags.
	project  string
	flags    variables
	function *deployed.Function
	// mailbox, if the command is about one, completes the commands in fixes.
	mailbox string
}

// open wires the settings, and says which store and secrets they name.
func (e *env) open(ctx context.Context) (*app.App, error) {
	from := ""
	if e.project != "" {
		if err := e.adoptFunction(ctx); err != nil {
			return nil, err
		}
		from = "; settings of the function in " + e.function.Region
	}
	s := e.settings
	s.Store = cmp.Or(s.Store, "snapshots")
	if config, err := os.UserConfigDir(); err == nil {
		s.Secrets = cmp.Or(s.Secrets, filepath.Join(config, "draftsnap"))
	}
	a, err := app.Open(ctx, s, e.network)
	if err != nil {
		return nil, usageError{err}
	}
	a.Flags = e.placeFlags()
	where := " (on this machine only)"
	if projectSecrets(a.Settings) {
		where = ""
	}
	fmt.Fprintln(e.stderr, term.Text(fmt.Sprintf("Store %s, secrets %s%s%s", a.Settings.Store, a.Settings.Secrets, where, from)))
	return a, nil
}

func projectSecrets(s app.Settings) bool { return !filepath.IsAbs(s.Secrets) }

func (e *env) adoptFunction(ctx context.Context) (err error) {
	_, cloud := e.network.Clients()
	if e.function, err = deployed.Find(ctx, cloud, e.project); err != nil {
		return err
	}
	e.settings, err = e.flags.over(e.function.Variables)
	return err
}

// placeFlags are what a suggested command needs to see the same store and secrets.
func (e *env) placeFlags() (flags string) {
	for _, flag := range [][2]string{{"project", e.project}, {"store", e.flags["DRAFTSNAP_STORE"]}, {"secrets", e.flags["DRAFTSNAP_SECRETS"]}} {
		if flag[1] != "" {
			flags += " --" + flag[0] + " " + term.Word(flag[1])
		}
	}
	return flags
}

// complain prints an error, with its fix if it has one.
func (e *env) complain(err error) {
	fmt.Fprintln(e.stderr, "draftsnap:", term.Lines(err.Error()))
	if _, ok := errors.AsType[*fault.Error](err); ok {
		fmt.Fprintln(e.stderr, "fix:", term.Text(fault.Explain(err, e.mailbox, e.placeFlags()).Fix))
	}
}

// writeLine prints v as one line of JSON. Characters that JSON allows and a
// terminal obeys are escaped too.
func writeLine[T any](w io.Writer, v *T) error {
	line, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = fmt.Fprintln(w, term.JSON(string(line)))
	}
	return err
}
