package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/store"
)

// runCheck is the verification of one run. Whatever is damaged, it goes on
// with what the other objects say.
type runCheck struct {
	*verifier
	run  RunID
	plan *Plan // nil unless all of it is sound
	// batchOf has the mailboxes of the plan.
	batchOf map[string]int
	// exported has the receipt of each snapshot that a receipts file records.
	exported       map[string]*Receipt
	receiptsBroken bool
	unrecorded     []string
}

func (v *verifier) checkRun(ctx context.Context, run RunID, objects *runObjects) error {
	v.verdict.Runs++
	c := &runCheck{verifier: v, run: run, batchOf: map[string]int{}, exported: map[string]*Receipt{}}
	err := c.checkPlan(ctx)
	if errors.Is(err, fs.ErrNotExist) && !c.expired(run) {
		c.report(Missing, planName(run), "is gone, and the run has other objects")
	}
	if err := c.note(planName(run), err); err != nil {
		return err
	}
	if err := each(ctx, objects.receipts, c.checkReceipts); err != nil {
		return err
	}
	mailboxes := slices.AppendSeq(slices.Concat(objects.snapshots, v.cited[run]), maps.Keys(c.exported))
	delete(v.cited, run)
	slices.Sort(mailboxes)
	if err := each(ctx, slices.Compact(mailboxes), c.checkSnapshot); err != nil {
		return err
	}
	if len(c.unrecorded) > 0 && !c.receiptsBroken && !c.expired(run) {
		c.report(Unrecorded, partition(receiptsDir, run), fmt.Sprintf("lacks the receipts of whole snapshots (%d, the first of %s): "+
			"a file is missing, or an attempt is running or was killed; continuing the run, or the next run, writes them",
			len(c.unrecorded), slices.Min(c.unrecorded)))
	}
	return nil
}

func (c *runCheck) checkPlan(ctx context.Context) error {
	p, err := c.Plan(ctx, c.run)
	if err != nil {
		return err
	}
	c.heed(p)
	end := p.start
	for batch, extent := range p.Batches {
		entries, err := c.entries(ctx, p, batch)
		if err != nil {
			return err
		}
		for _, e := range entries {
			c.batchOf[e.Mailbox] = batch
			if e.Last.Run != "" {
				c.cited[e.Last.Run] = append(c.cited[e.Last.Run], e.Mailbox)
			}
		}
		end += extent.Bytes
	}
	extra, err := c.store.Read(ctx, planName(c.run), end, 1)
	if len(extra) > 0 {
		return damaged(planName(c.run), "goes on after its last mailbox")
	}
	c.plan = p
	return err
}

func (c *runCheck) checkReceipts(ctx context.Context, name string) error {
	receipts, err := c.receipts(ctx, name)
	batch, _ := receiptsBatch(name)
	foreign := func(r Receipt) bool {
		planned, ok := c.batchOf[r.Mailbox]
		return !ok || planned != batch || r.Scope != c.plan.Scope
	}
	if c.plan != nil && slices.ContainsFunc(receipts, foreign) {
		c.report(Stray, name, "has receipts that do not belong to this batch of the plan")
		return nil
	}
	c.mu.Lock()
	c.receiptsBroken = c.receiptsBroken || err != nil
	for i := range receipts {
		if r := &receipts[i]; r.Outcome == Exported && r.supersedes(c.exported[r.Mailbox]) {
			c.exported[r.Mailbox] = r
		}
	}
	c.mu.Unlock()
	return c.note(name, err)
}

func (c *runCheck) checkSnapshot(ctx context.Context, mailbox string) error {
	name := SnapshotName(c.run, mailbox)
	if _, planned := c.batchOf[mailbox]; c.plan != nil && !planned {
		c.report(Stray, name, "is not of a mailbox in the run's plan")
		return nil
	}
	data, err := c.store.Read(ctx, name, 0, store.All)
	if errors.Is(err, fs.ErrNotExist) {
		c.explainAbsence(mailbox)
		return nil
	} else if err != nil {
		return err
	}
	r, recorded := c.exported[mailbox]
	if !recorded {
		if r, err = c.carriedReceipt(ctx, c.run, mailbox); err != nil {
			return c.note(name, err)
		}
	}
	if err := checkRows(name, data, r); err != nil {
		return c.note(name, err)
	}
	c.update(func(d *Verdict) {
		d.Snapshots, d.Drafts, d.Bytes = d.Snapshots+1, d.Drafts+r.Drafts, d.Bytes+r.Bytes
		if !recorded {
			c.unrecorded = append(c.unrecorded, mailbox)
		}
	})
	return nil
}

func (c *runCheck) explainAbsence(mailbox string) {
	switch {
	case c.tombstones.Cover(mailbox, c.run):
		c.update(func(d *Verdict) { d.Forgotten++ })
	case c.expired(c.run):
		c.update(func(d *Verdict) { d.Expired++ })
	default:
		c.report(Missing, SnapshotName(c.run, mailbox), "is gone, and a receipt or a later plan names it")
	}
}

// checkRows checks a snapshot against its receipt and the format's rules.
func checkRows(name string, data []byte, r *Receipt) error {
	if int64(len(data)) != r.Bytes {
		return damaged(name, fmt.Sprintf("has %d bytes, and its receipt says %d", len(data), r.Bytes))
	}
	if digest(data) != r.SHA256 {
		return damaged(name, "does not match the checksum in its receipt")
	}
	rows, err := decodeLines[draft.Row](name, data)
	if err != nil {
		return err
	}
	if len(rows) != r.Drafts {
		return damaged(name, fmt.Sprintf("has %d drafts, and its receipt says %d", len(rows), r.Drafts))
	}
	for i, row := range rows {
		switch {
		case row.Mailbox != r.Mailbox:
			return damaged(name, "has a draft of another mailbox")
		case i > 0 && row.ID <= rows[i-1].ID:
			return damaged(name, "has a draft twice or out of order")
		case r.View != draft.Full && row.Content != draft.Content{}:
			return damaged(name, "has a subject or body, which its view leaves out")
		}
	}
	return nil
}
