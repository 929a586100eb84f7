package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/store"
)

// Ref points to a mailbox's snapshot in some run. The zero Ref points to none.
type Ref struct {
	Run      RunID        `json:"run"`
	Bytes    int64        `json:"bytes"`
	SHA256   string       `json:"sha256"`
	Source   draft.Source `json:"source"`
	View     draft.View   `json:"view"`
	Revision int          `json:"revision,omitzero"`
}

// Snapshot is one mailbox's drafts in one run, in memory. The zero Snapshot
// stands for none, which differs from an empty one.
type Snapshot struct {
	Ref     Ref
	mailbox string
	lines   [][]byte
}

// Rows yields the drafts in order of id.
func (s *Snapshot) Rows() iter.Seq2[draft.Row, error] {
	return decodeRows(SnapshotName(s.Ref.Run, s.mailbox), slices.Values(s.lines))
}

// Read returns a snapshot whose bytes have passed their checksum. One that is
// gone is fs.ErrNotExist.
func (a *Archive) Read(ctx context.Context, mailbox string, ref Ref) (*Snapshot, error) {
	s := &Snapshot{Ref: ref, mailbox: mailbox}
	if ref.Bytes == 0 {
		return s, nil // no drafts, and no need to ask
	}
	name := SnapshotName(ref.Run, mailbox)
	data, err := a.store.Read(ctx, name, 0, store.All)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the snapshot of %s in run %s: %w", mailbox, ref.Run, err)
	}
	if err != nil {
		return nil, err
	}
	if digest(data) != ref.SHA256 {
		return nil, damaged(name, "does not match the checksum in its receipt")
	}
	s.lines = slices.Collect(bytes.Lines(data))
	return s, nil
}

// Rows reads a snapshot, and yields its drafts in order of id.
func (a *Archive) Rows(ctx context.Context, mailbox string, ref Ref) iter.Seq2[draft.Row, error] {
	return func(yield func(draft.Row, error) bool) {
		s, err := a.Read(ctx, mailbox, ref)
		if err != nil {
			yield(draft.Row{}, err)
			return
		}
		s.Rows()(yield)
	}
}

// decodeRows decodes the lines of the named object, one at a time.
func decodeRows(name string, lines iter.Seq[[]byte]) iter.Seq2[draft.Row, error] {
	return func(yield func(draft.Row, error) bool) {
		for line := range lines {
			var row draft.Row
			if json.Unmarshal(line, &row) != nil {
				yield(draft.Row{}, damaged(name, "has a line that cannot be read"))
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

// Commit stores a snapshot, and completes its receipt. The receipt travels with
// the snapshot, so no kill can separate the two. If the run has a snapshot of
// the mailbox already, the error is fs.ErrExist.
func (a *Archive) Commit(ctx context.Context, s *Snapshot, r *Receipt) error {
	r.Outcome = Exported
	r.Drafts = len(s.lines)
	r.Bytes = s.Ref.Bytes
	r.SHA256 = s.Ref.SHA256
	r.Revision = s.Ref.Revision
	note, err := json.Marshal(r, lineOptions)
	if err != nil {
		return err
	}
	return a.store.Create(ctx, SnapshotName(s.Ref.Run, s.mailbox), string(note), s.lines...)
}

// CarriedReceipt returns the receipt that travels with a snapshot.
func (a *Archive) CarriedReceipt(ctx context.Context, run RunID, mailbox string) (*Receipt, error) {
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

// maxFateBytes is the part of an object's 8 KiB of metadata that fates may
// take. It holds some 60 of them, and leaves room for the longest query.
const maxFateBytes = 2300

// SetFate notes what became of a draft, if the receipt has room for that.
func (r *Receipt) SetFate(id string, fate draft.Fate) {
	const perFate = len(`"":"discarded",`)
	size := len(id) + perFate
	for other := range r.Fates {
		size += len(other) + perFate
	}
	if fate == draft.Unknown || size > maxFateBytes {
		return
	}
	if r.Fates == nil {
		r.Fates = map[string]draft.Fate{}
	}
	r.Fates[id] = fate
}
