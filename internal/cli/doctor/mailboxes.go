package doctor

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

// A stored token can stop working by itself, so each is tried, up to a limit.
// Delegated ones all work or all fail.
const (
	maxStored    = 1000
	maxDelegated = 20
)

// mailboxes returns those that a run would export.
func (d *Doctor) mailboxes(ctx context.Context) []archive.Entry {
	entries, err := d.App.Accounts.List(ctx)
	listed := len(entries)
	entries = slices.DeleteFunc(entries, func(e archive.Entry) bool { return e.Skipped != "" })
	if err == nil && len(entries) == 0 {
		err = fault.New(fault.NoMailboxes, "there are no mailboxes to export")
	} else if listed > archive.MaxMailboxes {
		err = fault.New(fault.OverLimit, "a run holds at most %s", mailboxCount(archive.MaxMailboxes))
	}
	if err != nil {
		d.Report(d.failed(checkMailboxes, "", err))
		return nil
	}
	stored, delegated := byKind(entries)
	if d.App.Accounts.Delegation == nil {
		d.Report(checkMailboxes.ok("%s signed in", term.Number(len(stored))))
	} else {
		d.Report(checkMailboxes.ok("%s signed in, %s delegated, %s skipped",
			term.Number(len(stored)), term.Number(len(delegated)), term.Number(listed-len(entries))))
	}
	folder, ok := d.App.Vault.(account.Folder)
	if ok && exposed(string(folder), stored) {
		d.Report(checkMailboxes.warn("other users of this machine can read tokens in %s", folder).fix("Make the folder private, with chmod 700."))
	}
	return entries
}

func byKind(entries []archive.Entry) (stored, delegated []archive.Entry) {
	for _, e := range entries {
		if e.Secret != "" {
			stored = append(stored, e)
		} else {
			delegated = append(delegated, e)
		}
	}
	return stored, delegated
}

func exposed(folder string, stored []archive.Entry) bool {
	const othersRead, othersEnter = 0o044, 0o011
	allows := func(name string, bits fs.FileMode) bool {
		info, err := os.Stat(name)
		return err == nil && info.Mode()&bits != 0
	}
	readable := func(e archive.Entry) bool { return allows(filepath.Join(folder, e.Secret), othersRead) }
	return runtime.GOOS != "windows" && allows(folder, othersEnter) && slices.ContainsFunc(stored, readable)
}

// choose returns the mailboxes whose tokens are to be tried.
func (d *Doctor) choose(entries []archive.Entry, last *run) (chosen []archive.Entry) {
	for _, mailbox := range d.Only {
		i := slices.IndexFunc(entries, func(e archive.Entry) bool { return e.Mailbox == mailbox })
		if i >= 0 {
			chosen = append(chosen, entries[i])
		} else {
			d.Report(d.failed(checkTokens, mailbox, fault.New(fault.NoMailboxes, "it is not among the mailboxes to export")))
		}
	}
	if len(d.Only) > 0 {
		return chosen
	}
	stored, delegated := byKind(entries)
	return append(sample(stored, maxStored, last), sample(delegated, maxDelegated, last)...)
}

// sample returns up to n entries: one of each domain, since delegation is granted
// by domain; then, for up to half, those that failed last time; then an even spread.
func sample(entries []archive.Entry, n int, last *run) (chosen []archive.Entry) {
	if len(entries) <= n {
		return entries
	}
	taken, domains := map[string]bool{}, map[string]bool{}
	take := func(e archive.Entry, limit int) {
		if len(chosen) < limit && !taken[e.Mailbox] {
			chosen = append(chosen, e)
			taken[e.Mailbox] = true
			domains[address.Domain(e.Mailbox)] = true
		}
	}
	for _, e := range entries {
		if !domains[address.Domain(e.Mailbox)] {
			take(e, n)
		}
	}
	for _, e := range entries {
		if last != nil && last.mailboxes[e.Mailbox].outcome == archive.Failed {
			take(e, n/2)
		}
	}
	rest := n - len(chosen)
	for i := 1; i <= rest; i++ {
		take(entries[i*len(entries)/rest-1], n)
	}
	return chosen
}
