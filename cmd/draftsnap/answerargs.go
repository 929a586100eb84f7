package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/draft"
)

func unknownRun(run archive.RunID) error {
	return usageError{fmt.Errorf("there is no run %s in this store; draftsnap status lists the runs", run)}
}

// runArg is a run id, or "latest".
type runArg struct {
	id     archive.RunID
	latest bool
}

func (a *runArg) UnmarshalText(text []byte) (err error) {
	if a.latest = string(text) == "latest"; !a.latest {
		a.id, err = archive.ParseRunID(string(text))
	}
	return err
}

// resolve returns "" if the argument was not given.
func (a *runArg) resolve(ctx context.Context, r *reading) (archive.RunID, error) {
	if a.latest {
		return r.Latest(ctx)
	}
	return a.id, nil
}

// momentArg is a run, a time, or the end of a UTC day.
type momentArg struct {
	// through is the newest run that the moment admits.
	through archive.RunID
	isRun   bool
}

func (a *momentArg) UnmarshalText(text []byte) error {
	if run, err := archive.ParseRunID(string(text)); err == nil {
		a.through, a.isRun = run, true
		return nil
	}
	t, ok := draft.ParseDate(string(text))
	if !ok {
		return fmt.Errorf("%.40q is not a day such as 2027-01-31, a time such as 2027-01-31T09:00:00Z, or a run id", text)
	}
	if len(text) == len(time.DateOnly) {
		t = t.AddDate(0, 0, 1).Add(-time.Second)
	}
	a.through = report.Through(t)
	return nil
}

// check refuses a run that is unknown, or was made with another query.
func (a *momentArg) check(ctx context.Context, r *reading) error {
	if !a.isRun {
		return nil
	}
	switch plan, err := r.archive.Plan(ctx, a.through); {
	case errors.Is(err, fs.ErrNotExist):
		return unknownRun(a.through)
	case err != nil:
		return err
	case plan.Query != r.Query:
		return usageError{fmt.Errorf("run %s was made with another query; to read it, give --query %q", plan.Run, plan.Query)}
	}
	return nil
}

// countArg is a number from 1 to a million.
type countArg int

func (a *countArg) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 || n > 1e6 {
		return fmt.Errorf("%.40q is not a number from 1 to 1000000", text)
	}
	*a = countArg(n)
	return nil
}
