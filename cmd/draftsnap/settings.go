package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/draftsnap/internal/app"
)

// variables are settings by the names of their environment variables.
type variables map[string]string

// takeVariables moves the settings out of the environment. Left there, the
// parser would refuse an empty one, and mix them with those of --project.
func takeVariables(parser *kong.Kong) (variables, error) {
	local := variables{}
	for _, flag := range parser.Model.Flags {
		name, ok := variableOf(flag)
		if ok {
			local[name] = os.Getenv(name)
			if err := os.Unsetenv(name); err != nil {
				return nil, err
			}
		}
	}
	return local, nil
}

// givenFlags returns the settings on the command line, empty ones included.
func givenFlags(command *kong.Context) variables {
	given := variables{}
	for _, element := range command.Path {
		name, ok := variableOf(element.Flag)
		if ok {
			given[name] = fmt.Sprint(element.Flag.Target)
		}
	}
	return given
}

func variableOf(flag *kong.Flag) (name string, ok bool) {
	if flag == nil || len(flag.Envs) == 0 {
		return "", false
	}
	return flag.Envs[0], strings.HasPrefix(flag.Envs[0], "DRAFTSNAP_")
}

// over returns the settings of base, with those of v in their place.
func (v variables) over(base variables) (app.Settings, error) {
	merged := variables{}
	maps.Copy(merged, base)
	maps.Copy(merged, v)
	s, err := app.FromVariables(merged)
	if err != nil {
		return s, usageError{err}
	}
	return s, nil
}

// projectArg is a Google Cloud project's id or number.
type projectArg string

var projectID = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)

// UnmarshalText refuses an empty id, so that an unset shell variable does not
// turn a command on this machine's own folders.
func (p *projectArg) UnmarshalText(text []byte) error {
	*p = projectArg(strings.TrimPrefix(string(text), "projects/"))
	if !projectID.MatchString(string(*p)) {
		return fmt.Errorf("%q is not a project id such as my-project", text)
	}
	return nil
}
