package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

type accountsCmd struct {
	JSON bool `help:"Print one JSON object a line."`
}

func (*accountsCmd) Help() string { return "Reads no token. To try them, run draftsnap doctor." }

// accountRow is one mailbox, as a run would see it.
type accountRow struct {
	Mailbox string `json:"mailbox"`
	// Secret is empty for a delegated mailbox.
	Secret  string `json:"secret,omitempty"`
	Skipped string `json:"skipped,omitempty"`
	// Unused are further secrets that name the mailbox.
	Unused []string `json:"unused,omitempty"`
}

func (c *accountsCmd) Run(ctx context.Context, e *env) error {
	a, err := e.open(ctx)
	if err != nil {
		return err
	}
	rows, err := listAccounts(ctx, a)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		e.note("There are no mailboxes. " + fault.Explain(fault.New(fault.NoMailboxes, ""), "", a.Flags).Fix)
		return nil
	}
	if c.JSON {
		for _, row := range rows {
			if err := writeLine(e.stdout, &row); err != nil {
				return err
			}
		}
		return nil
	}
	table := [][]string{{"MAILBOX", "TOKEN"}}
	for _, row := range rows {
		table = append(table, []string{row.Mailbox, row.token()})
	}
	term.NewOutput(e.stdout).Table("", table)
	return nil
}

func listAccounts(ctx context.Context, a *app.App) ([]accountRow, error) {
	entries, err := a.Accounts.List(ctx)
	if err != nil {
		return nil, err
	}
	secrets, err := a.Vault.List(ctx)
	if err != nil {
		return nil, err
	}
	ids := map[string][]string{}
	for _, s := range secrets {
		ids[s.Mailbox] = append(ids[s.Mailbox], s.ID)
	}
	rows := make([]accountRow, len(entries))
	for i, entry := range entries {
		unused := slices.DeleteFunc(ids[entry.Mailbox], func(id string) bool { return id == entry.Secret })
		rows[i] = accountRow{entry.Mailbox, entry.Secret, entry.Skipped, unused}
	}
	return rows, nil
}

func (r *accountRow) token() string {
	text := cmp.Or(r.Secret, "delegation")
	_, err := address.Parse(r.Mailbox)
	if err != nil {
		text += " (names no mailbox, so every run fails it)"
	}
	if r.Skipped != "" {
		text += " (skipped: " + r.Skipped + ")"
	}
	if len(r.Unused) > 0 {
		text += " (unused: " + strings.Join(r.Unused, ", ") + ")"
	}
	return text
}
