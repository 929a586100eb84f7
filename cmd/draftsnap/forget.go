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
	return "It deletes the snapshots, feed files and checkpoints of every run and query, with your own credentials, " +
		"as Google's terms require once access is revoked. " +
		"Exit codes: 0 nothing is left to delete, 1 not confirmed or failed, 2 bad usage or settings."
}

// forgotten is what forget did.
type forgotten struct {
	Mailbox     string   `json:"mailbox"`
	Snapshots   int      `json:"snapshots"`
	Feeds       int      `json:"feeds"`
	Checkpoints int      `json:"checkpoints"`
	Remains     []string `json:"remains"`
}

func (f *forgotten) String() string {
	return fmt.Sprintf("%s, %s and %s of %s", snapshots(f.Snapshots), term.Count(f.Feeds, "feed file", "feed files"),
		term.Count(f.Checkpoints, "checkpoint", "checkpoints"), term.Text(f.Mailbox))
}

func (f *forgotten) print(out *term.Output) {
	out.Say("", "Deleted "+f.String()+".")
	fmt.Fprint(out, "\nWhat remains:\n")
	for _, item := range f.Remains {
		out.Say("  - ", item)
	}
	fmt.Fprintln(out)
	out.Say("", "If the mailbox is still configured, the next run exports it again. To stop that, add it to DRAFTSNAP_EXCLUDE, or use draftsnap logout.")
}

func (c *forgetCmd) Run(ctx context.Context, e *env) error {
	return e.read(ctx, func(r *reading) error {
		objects, err := r.archive.Holdings(ctx, string(c.Address))
		if err != nil {
			return err
		}
		f := &forgotten{Mailbox: objects.Mailbox, Snapshots: len(objects.Snapshots), Feeds: len(objects.Feeds), Checkpoints: len(objects.Checkpoints)}
		if f.Snapshots+f.Feeds+f.Checkpoints == 0 {
			_, err = r.reader.Latest(ctx, "") // a misspelt store must not pass for a clean one
		} else {
			f.Remains = remains(r.store)
			err = c.forget(ctx, r, e.stdin, objects, f)
		}
		switch {
		case err != nil:
			return err
		case c.JSON:
			return writeLine(r.out, f)
		case f.Remains == nil:
			r.out.Say("", "The store has no snapshot, feed file or checkpoint of "+f.Mailbox+". "+
				"Unless it was forgotten before, check the spelling: draftsnap status latest lists the mailboxes.")
		default:
			f.print(r.out)
		}
		return nil
	})
}

func (c *forgetCmd) forget(ctx context.Context, r *reading, stdin io.Reader, objects *archive.Holdings, f *forgotten) error {
	if !c.Yes {
		r.notes.Say("", fmt.Sprintf("Delete %s from %s? This cannot be undone.", f, r.store))
		fmt.Fprint(r.notes, "Answer y to go on: ")
		if !agrees(ctx, stdin) {
			fmt.Fprintln(r.notes)
			return errors.New("nothing was deleted; answer y, or give --yes")
		}
	}
	err := r.archive.Forget(ctx, objects)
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
		"What an export that is under way has yet to store. Run forget again when it has ended.",
		"Alerts in the log and in mail, and reports, backups and other copies that were made from the store.",
	}
	if strings.HasPrefix(store, "gs://") {
		list = append(list, "The deleted objects, for the bucket's soft-delete period (7 days by default), or as old versions if it keeps them.")
	}
	return list
}
