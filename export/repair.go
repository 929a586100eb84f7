package export

import (
	"context"

	"golang.org/x/sync/errgroup"

	"example.com/draftsnap/internal/archive"
)

// repairsAtOnce hides the store's latency.
const repairsAtOnce = 16

// finishEarlierRuns does what earlier runs could not do for themselves: it
// repairs those that were killed, and logs the end of one whose tasks were lost.
func (a *attempt) finishEarlierRuns(ctx context.Context, past *history) error {
	for _, err := range past.damage {
		a.log(eventHistoryLost).Warn("An earlier run cannot be read.", "error", err.Error())
	}
	for _, earlier := range past.runs {
		if err := a.repair(ctx, earlier.Plan, earlier.Unrecorded); err != nil {
			return err
		}
		if err := a.closeAbandoned(ctx, earlier); err != nil {
			return err
		}
	}
	return nil
}

// repair finishes the mailboxes whose attempt ended between the snapshot and
// its receipt: it writes the feeds that are missing, and then the receipts.
func (a *attempt) repair(ctx context.Context, plan *archive.Plan, batches []*archive.Batch) error {
	for _, batch := range batches {
		g, gctx := errgroup.WithContext(ctx)
		g.SetLimit(repairsAtOnce)
		for _, m := range batch.Unrecorded() {
			g.Go(func() error {
				held := a.job.memory.lease()
				defer held.close()
				return a.restoreFeed(gctx, plan, m.Receipt, held)
			})
		}
		if err := g.Wait(); err != nil {
			return err
		}
		if err := a.archive.Record(ctx, plan.Run, batch); err != nil {
			return err
		}
	}
	return nil
}

// restoreFeed writes the feed of a stored snapshot, if that is missing, from
// stored data alone. If the snapshot before has gone meanwhile, every draft is
// only seen. Either way r is brought up to date with that, and with the watch
// as it is now.
func (a *attempt) restoreFeed(ctx context.Context, plan *archive.Plan, r *archive.Receipt, held *lease) error {
	lacks, err := a.archive.LacksFeed(ctx, plan.Run, r)
	if err != nil || !lacks {
		return err
	}
	before, err := a.readSnapshot(ctx, r.Mailbox, r.Previous, held)
	if err != nil {
		return err
	}
	after, err := a.readSnapshot(ctx, r.Mailbox, r.Ref(plan.Run), held)
	if err != nil || after.Ref.Run == "" {
		return err // verify reports a snapshot that cannot be read
	}
	changes, err := a.compare(plan, before, after, r, held)
	if err != nil {
		return err
	}
	return a.publish(ctx, plan.Run, r.Mailbox, changes)
}

// readSnapshot reads a snapshot when there is memory for it. One that is
// damaged or gone counts as none.
func (a *attempt) readSnapshot(ctx context.Context, mailbox string, ref archive.Ref, held *lease) (*archive.Snapshot, error) {
	if err := held.reserve(ctx, ref.Bytes); err != nil {
		return nil, err
	}
	var snapshot *archive.Snapshot
	err := patiently(ctx, func() (err error) {
		snapshot, err = a.archive.Read(ctx, mailbox, ref)
		return err
	})
	if archive.Unreadable(err) {
		return new(archive.Snapshot), nil
	}
	return snapshot, err
}
