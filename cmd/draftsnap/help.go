package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

type helpCmd struct {
	Command []string `arg:"" optional:"" help:"The command to explain."`
}

func (c *helpCmd) Run(parsed *kong.Context) error {
	about, err := kong.Trace(parsed.Kong, c.Command)
	if err != nil {
		return err
	}
	if about.Error != nil {
		return usageError{fmt.Errorf("there is no command %s; see draftsnap help", strings.Join(c.Command, " "))}
	}
	return about.PrintUsage(false)
}

type versionCmd struct{}

func (*versionCmd) Run(e *env) error {
	_, err := fmt.Fprintln(e.stdout, "draftsnap", version())
	return err
}

// helpFor returns the command that explains a mistake in the command line.
func helpFor(err error) string {
	mistake, ok := errors.AsType[*kong.ParseError](err)
	if !ok || mistake.Context.Selected() == nil {
		return "draftsnap --help"
	}
	return "draftsnap help " + mistake.Context.Selected().Name
}
