package archive

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"iter"

	"github.com/go-json-experiment/json"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/store"
)

// Ref points to a mailbox's snapshot in some run.
type Ref struct {
	Run    RunID        `json:"run"`
	Bytes  int64        `json:"bytes"`
	SHA256 string       `json:"sha256"`
	Source draft.Source `json:"source"`
	View   draft.View   `json:"view"`
}

// Commit stores rows as the snapshot of r's mailbox, and returns r completed.
// The receipt travels with the snapshot, so no kill can separate the two. If
// another write won, the winner's receipt is returned instead.
func (a *Archive) Commit(ctx context.Context, run RunID, r Receipt, rows *RowSet) (*Receipt, error) {
	lines := rows.lines(rows.ids())
	r.Outcome, r.Drafts, r.Bytes, r.SHA256 = Exported, rows.Len(), rows.Size(), digest(lines...)
	var note bytes.Buffer
	if err := appendLine(&note, &r); err != nil {
		return nil, err
	}
	// An object's metadata is also sent as HTTP headers, which take no newline.
	err := a.store.Create(ctx, SnapshotName(run, r.Mailbox), string(bytes.TrimSpace(note.Bytes())), lines...)
	if errors.Is(err, fs.ErrExist) {
		return a.carriedReceipt(ctx, run, r.Mailbox)
	}
	return &r, err
}

// carriedReceipt returns the receipt that travels with a snapshot.
func (a *Archive) carriedReceipt(ctx context.Context, run RunID, mailbox string) (*Receipt, error) {
	name := SnapshotName(run, mailbox)
	note, err := a.store.Note(ctx, name)
	if err != nil {
		return nil, err
	}
	var r Receipt
	if json.Unmarshal([]byte(note), &r) != nil || r.Mailbox != mailbox || r.Outcome != Exported {
		return nil, damaged(name, "has no receipt")
	}
	return &r, nil
}

// Rows yields the drafts of a snapshot in order of id, once its bytes have
// passed their checksum. A snapshot that is gone is fs.ErrNotExist.
func (a *Archive) Rows(ctx context.Context, mailbox string, ref Ref) iter.Seq2[draft.Row, error] {
	return func(yield func(draft.Row, error) bool) {
		if ref.SHA256 == digest() {
			return // no drafts, and no need to ask
		}
		name := SnapshotName(ref.Run, mailbox)
		data, err := a.store.Read(ctx, name, 0, store.All)
		if err == nil && digest(data) != ref.SHA256 {
			err = damaged(name, "does not match the checksum in its receipt")
		}
		if err != nil {
			yield(draft.Row{}, err)
			return
		}
		yieldRows(name, data, yield)
	}
}

// yieldRows decodes rows one at a time, and reports whether to go on.
func yieldRows(name string, data []byte, yield func(draft.Row, error) bool) bool {
	for line := range bytes.Lines(data) {
		var row draft.Row
		if json.Unmarshal(line, &row) != nil {
			yield(draft.Row{}, damaged(name, "has a line that cannot be read"))
			return false
		}
		if !yield(row, nil) {
			return false
		}
	}
	return true
}
