// Package fault names everything that can go wrong in a run. A failure is
// classified once, where it is seen, as a Code; the code then decides whether
// it is retried, whom it stops and what the operator is told to do.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Error is a classified failure. Its message is safe to store and to log.
type Error struct {
	Code    Code
	Message string
	// Status is the HTTP status with which a Google Cloud API refused, or 0.
	Status int
	// RetryAfter is how long the server asked to be left alone, or 0.
	RetryAfter time.Duration

	fix string // if not empty, stands for the code's own
}

func (e *Error) Error() string { return e.Message }

// New returns a failure with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithFix returns e with a fix of its own, for a caller that knows better than
// the code does. As there, {login} stands for the command to sign in.
func (e *Error) WithFix(format string, args ...any) *Error {
	fixed := *e
	fixed.fix = fmt.Sprintf(format, args...)
	return &fixed
}

// From returns the failure in err's chain. An error that nobody classified is
// a bug, and is reported as one.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return New(Internal, "%v", err)
}

// Is reports whether err is a failure with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// HasStatus reports whether a Google Cloud API refused with the given status.
func HasStatus(err error, status int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == status
}

// Failure is a failure as receipts, replies and logs show it.
type Failure struct {
	Code      Code   `json:"code,omitempty"`
	Message   string `json:"message,omitempty"`
	Fix       string `json:"fix,omitempty"`
	Retryable bool   `json:"retryable"`
}

var shellSafe = regexp.MustCompile(`^\w[\w@.+-]*$`)

// Explain describes err to the operator. Commands in the fix are completed
// with the mailbox, if it is known, and with flags, each after a space.
func Explain(err error, mailbox, flags string) Failure {
	e := From(err)
	login := "draftsnap login --client client_secret.json" + flags
	if shellSafe.MatchString(mailbox) && strings.Contains(mailbox, "@") {
		login += " --for " + mailbox
	}
	p := policies[e.Code]
	fix := strings.ReplaceAll(cmp.Or(e.fix, p.fix), "{login}", login)
	return Failure{Code: e.Code, Message: e.Message, Fix: fix, Retryable: p.retry != never}
}

// Cut reports whether err only says that the work was told to stop.
func Cut(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
