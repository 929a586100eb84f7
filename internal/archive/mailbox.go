package archive

import "slices"

// Mailbox is where one mailbox of a run stands.
type Mailbox struct {
	Entry
	Outcome Outcome
	// Receipt is the one that counts. It is empty if the mailbox was never tried.
	Receipt *Receipt
	// Unrecorded is set while Receipt is in no receipts file.
	Unrecorded bool
}

// untried is the receipt of every mailbox that has none. Nobody writes to it.
var untried = new(Receipt)

// Take gives the mailbox the receipt of a try, which is yet to be recorded.
func (m *Mailbox) Take(r *Receipt) {
	m.Receipt = r
	m.Outcome = r.Outcome
	m.Unrecorded = true
}

// Latest returns the mailbox's newest snapshot as of its run: the run's own,
// or else the one that the plan points to.
func (m *Mailbox) Latest(run RunID) Ref {
	if m.Outcome == Exported {
		return m.Receipt.Ref(run)
	}
	return m.Last
}

// Batch is up to BatchSize mailboxes of a run, in the order of the plan.
type Batch struct {
	Index     int
	Mailboxes []*Mailbox
}

// Unrecorded returns the mailboxes whose receipts are in no receipts file.
func (b *Batch) Unrecorded() []*Mailbox {
	var unrecorded []*Mailbox
	for _, m := range b.Mailboxes {
		if m.Unrecorded {
			unrecorded = append(unrecorded, m)
		}
	}
	return unrecorded
}

// NewBatches returns the state of a run that nobody has worked on.
func NewBatches(entries []Entry) []*Batch {
	var batches []*Batch
	for chunk := range slices.Chunk(entries, BatchSize) {
		batches = append(batches, newBatch(len(batches), chunk))
	}
	return batches
}

func newBatch(index int, entries []Entry) *Batch {
	b := &Batch{Index: index, Mailboxes: make([]*Mailbox, len(entries))}
	for i, e := range entries {
		b.Mailboxes[i] = &Mailbox{Entry: e, Outcome: Pending, Receipt: untried}
		if e.Skipped != "" {
			b.Mailboxes[i].Outcome = Skipped
		}
	}
	return b
}
