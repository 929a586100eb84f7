package doctor

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/signin"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

const (
	parallel = 8
	// maxListed is how many mailboxes get a line for the same trouble.
	maxListed = 10
)

// token is one mailbox's try at getting an access token.
type token struct {
	mailbox string
	grant   *account.Grant
	err     error
}

// tokens returns those that work. Getting one costs none of Gmail's quota.
func (d *Doctor) tokens(ctx context.Context, entries []archive.Entry, last *run) (working []token) {
	chosen := d.choose(entries, last)
	tried, stops := make([]token, len(chosen)), &stops{errs: map[string]error{}}
	var g errgroup.Group
	g.SetLimit(parallel)
	for i, e := range chosen {
		g.Go(func() error {
			tried[i] = d.token(ctx, e, stops)
			return nil
		})
	}
	_ = g.Wait() // each error is in its token

	var troubles findingList
	for _, t := range tried {
		if t.err != nil {
			f := d.failed(checkTokens, t.mailbox, t.err)
			troubles.add(f, f.Code.Shared() || stopsAll(t.err))
			continue
		}
		working = append(working, t)
		for _, warning := range signin.Warnings(t.grant.Terms()) {
			troubles.add(checkTokens.warn("%s", warning).about(t.mailbox), true)
		}
	}
	if len(working) > 0 {
		of := term.Number(len(chosen))
		if len(chosen) < len(entries) {
			of = fmt.Sprintf("%s tried, out of %s", of, term.Number(len(entries)))
		}
		d.Report(checkTokens.ok("Google accepts %s of %s", term.Number(len(working)), of))
	}
	for _, f := range troubles.findings {
		d.Report(f)
	}
	return working
}

func (d *Doctor) token(ctx context.Context, e archive.Entry, stops *stops) token {
	t := token{mailbox: e.Mailbox}
	t.err = stops.unless(everyone, stopsAll, func() (err error) {
		t.grant, err = d.App.Accounts.Open(ctx, e)
		if err != nil {
			return err
		}
		return stops.unless(t.grant.Client, func(err error) bool { return fault.From(err).Code.Shared() }, func() error {
			_, err := t.grant.Token(ctx, "")
			if err != nil {
				return err
			}
			return signin.CheckScope(t.grant.Terms())
		})
	})
	return t
}

// stopsAll reports whether an error has outlasted its retries and is no one
// mailbox's. Waiting them out again for each mailbox would take hours.
func stopsAll(err error) bool {
	return fault.Is(err, fault.Unavailable) || fault.Is(err, fault.RateLimited) || fault.Is(err, fault.NoCredentials)
}

const everyone = ""

// stops remembers, for each group of mailboxes, an error that is sure to recur.
type stops struct {
	mu   sync.Mutex
	errs map[string]error
}

// unless runs op, unless an earlier error of the group was fatal.
func (s *stops) unless(group string, fatal func(error) bool, op func() error) error {
	s.mu.Lock()
	err := s.errs[group]
	s.mu.Unlock()
	if err != nil {
		return err
	}
	err = op()
	if err != nil && fatal(err) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.errs[group] = cmp.Or(s.errs[group], err)
	}
	return err
}

// findingList keeps many findings readable.
type findingList struct {
	findings []Finding
	byCode   map[fault.Code][]int // indexes into findings
}

// add folds f into an earlier finding: one with the same message if the trouble
// is shared, and the last of its code once that has had its lines.
func (g *findingList) add(f Finding, shared bool) {
	listed := g.byCode[f.Code]
	for n, i := range listed {
		if shared && g.findings[i].Message == f.Message || n == maxListed-1 {
			g.findings[i].Others++
			return
		}
	}
	if g.byCode == nil {
		g.byCode = map[fault.Code][]int{}
	}
	g.byCode[f.Code] = append(listed, len(g.findings))
	g.findings = append(g.findings, f)
}
