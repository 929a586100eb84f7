package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

type forgetCmd struct {
	Address mailboxArg `arg:"" help:"The mailbox."`
	Yes     bool       `short:"y" help:"Do not ask for confirmation."`
	JSON    bool       `help:"Print one JSON object."`
}

func (*forgetCmd) Help() string {
	return "It deletes the snapshots and checkpoints of every run and query, with your own credentials, " +
		"as Google's terms require once access is revoked. " +
		"Exit codes: 0 nothing is left to delete, 1 not confirmed or failed, 2 bad usage or settings."
}

// forgotten is what forget did.
type forgotten struct {
	Mailbox     string   `json:"mailbox"`
	Snapshots   int      `json:"snapshots"`
	Checkpoints int      `json:"checkpoints"`
	Remains     []string `json:"remains"`
}

func (f *forgotten) String() string {
	return fmt.Sprintf("%s and %s of %s", snapshots(f.Snapshots), term.Count(f.Checkpoints, "checkpoint", "checkpoints"), term.Text(f.Mailbox))
}

func (c *forgetCmd) Run(ctx context.Context, e *env) error {
	return e.read(ctx, func(r *reading) error {
		held, err := r.archive.Holdings(ctx, string(c.Address))
		if err != nil {
			return err
		}
		f := &forgotten{Mailbox: held.Mailbox, Snapshots: len(held.Snapshots), Checkpoints: len(held.Checkpoints)}
		if f.Snapshots+f.Checkpoints == 0 {
			_, err = r.Latest(ctx) // a misspelt store must not pass for a clean one
		} else {
			f.Remains = remains(r.store)
			err = c.forget(ctx, r, e.stdin, held, f)
		}
		switch {
		case err != nil:
			return err
		case c.JSON:
			return writeLine(r.out, f)
		case f.Remains == nil:
			fmt.Fprintf(r.out, "The store has no snapshot or checkpoint of %s.\n", term.Text(f.Mailbox))
		default:
			fmt.Fprintf(r.out, "Deleted %s.\n\nWhat remains:\n  - %s\n\n", f, strings.Join(f.Remains, "\n  - "))
			fmt.Fprintln(r.out, "If the mailbox is still configured, the next run exports it again. Use draftsnap logout, or change DRAFTSNAP_USERS.")
		}
		return nil
	})
}

func (c *forgetCmd) forget(ctx context.Context, r *reading, stdin io.Reader, held *archive.Holdings, f *forgotten) error {
	if !c.Yes {
		fmt.Fprintf(r.notes, "Delete %s from %s? This cannot be undone.\nAnswer y to go on: ", f, term.Text(r.store))
		if !agrees(ctx, stdin) {
			fmt.Fprintln(r.notes)
			return errors.New("nothing was deleted; answer y, or give --yes")
		}
	}
	err := r.archive.Forget(ctx, held)
	if fault.HasStatus(err, http.StatusForbidden) {
		// Without the fault, whose usual fix names roles that cannot delete.
		return errors.New(err.Error() + "; you need roles/storage.objectUser on the bucket, and no hold or retention policy")
	}
	return err
}

// agrees waits for a line, or for Ctrl-C.
func agrees(ctx context.Context, stdin io.Reader) bool {
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case a := <-answer:
		return a == "y" || a == "yes"
	case <-ctx.Done():
		return false
	}
}

func remains(store string) []string {
	list := []string{
		"The address, counts and failures in plans and receipts, and a tombstone under forgotten/.",
		"The address as a recipient in other mailboxes' drafts.",
		"Reports, backups and other copies that were made from the store.",
	}
	if strings.HasPrefix(store, "gs://") {
		list = append(list, "The deleted objects, for the bucket's soft-delete period (7 days by default), or as old versions if it keeps them.")
	}
	return list
}
