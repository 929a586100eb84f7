package archive

import (
	"bytes"
	"context"
	"time"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/store"
)

// Outcome is where a mailbox stands in a run.
type Outcome string

// The outcomes.
const (
	Exported Outcome = "exported"
	Failed   Outcome = "failed"
	Skipped  Outcome = "skipped"
	Pending  Outcome = "pending"
)

// Identity says how it is known whose mailbox a token opened.
type Identity string

// The identities.
const (
	Verified   Identity = "verified"   // Google's ID token named the mailbox
	Unverified Identity = "unverified" // there was no ID token
	Delegated  Identity = "delegated"  // the token was asked for by address
)

// Receipt records one try at one mailbox.
type Receipt struct {
	Mailbox string  `json:"mailbox"`
	Outcome Outcome `json:"outcome"`
	draft.Scope
	Drafts   int            `json:"drafts"`
	Bytes    int64          `json:"bytes"`
	SHA256   string         `json:"sha256,omitempty"`
	Withheld draft.Withheld `json:"withheld"`
	Identity Identity       `json:"identity,omitempty"`
	Pages    int            `json:"pages"`
	Calls    int            `json:"calls"`
	Units    int            `json:"units"`
	Started  time.Time      `json:"started"`
	Finished time.Time      `json:"finished"`
	// Reason says why the mailbox was skipped.
	Reason string `json:"reason,omitempty"`
	// Failure is nil unless the mailbox failed.
	*fault.Failure
}

// Ref points to the snapshot of an exported mailbox.
func (r *Receipt) Ref(run RunID) Ref {
	return Ref{Run: run, Bytes: r.Bytes, SHA256: r.SHA256, Source: r.Source, View: r.View}
}

// supersedes reports whether r, rather than old, says where a mailbox stands.
func (r *Receipt) supersedes(old *Receipt) bool {
	if old == nil {
		return true
	}
	if (r.Outcome == Exported) != (old.Outcome == Exported) {
		return r.Outcome == Exported
	}
	return r.Finished.After(old.Finished)
}

// Record writes the batch's unrecorded receipts, if any, in one object.
func (a *Archive) Record(ctx context.Context, run RunID, b *Batch) error {
	var buf bytes.Buffer
	for i := range b.Mailboxes {
		if m := &b.Mailboxes[i]; m.Unrecorded {
			if err := appendLine(&buf, m.Receipt); err != nil {
				return err
			}
		}
	}
	if buf.Len() == 0 {
		return nil
	}
	return ignoreExist(a.store.Create(ctx, sealedName(receiptsPrefix(run, b.Index), buf.Bytes()), "", buf.Bytes()))
}

// receipts reads one receipts file.
func (a *Archive) receipts(ctx context.Context, name string) ([]Receipt, error) {
	data, err := a.store.Read(ctx, name, 0, store.All)
	if err != nil {
		return nil, err
	}
	if err := checkSeal(name, data); err != nil {
		return nil, err
	}
	return decodeLines[Receipt](name, data)
}
