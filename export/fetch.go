package export

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/gmail"
)

// checkpointFrom is the fewest changed drafts that make checkpoints worth the
// calls to the store.
const checkpointFrom = 20

// missing holds the listed drafts that have no row yet, by id.
type missing map[string]listed

type listed struct{ messageID, threadID string }

// fetchChanged gathers the mailbox from a source that lists only ids. A message
// never changes under its id, so a draft is fetched only if no stored row has
// its message.
func (m *mailbox) fetchChanged(ctx context.Context) error {
	need := missing{}
	err := m.list(ctx, func(drafts []draft.Row) (int, error) {
		before := len(need)
		for _, d := range drafts {
			if old, ok := need[d.ID]; ok && old.messageID != d.MessageID {
				d.MessageID = "" // edited during the listing: only a get tells which is newer
			}
			need[d.ID] = listed{d.MessageID, d.ThreadID}
		}
		fresh := len(need) - before
		return fresh, m.session.Memory.Grow(ctx, int64(fresh)*rowOverhead)
	})
	if err != nil || len(need) == 0 {
		return err
	}

	since, err := m.reuseLast(ctx, need)
	if err != nil {
		return err
	}
	if len(need) < checkpointFrom {
		_, err := m.fetch(ctx, need)
		return err
	}
	if err := m.reuse(ctx, need, m.Archive.Checkpointed(ctx, m.entry.Mailbox, m.Settings.View, since)); err != nil {
		return err
	}
	fetched, err := m.fetch(ctx, need)
	if err != nil && len(fetched) > 0 && !fault.Is(err, fault.OverLimit) {
		if err := m.Archive.Checkpoint(m.saving, m.rows, fetched); err != nil {
			return err
		}
	}
	return err
}

// reuseLast keeps what it can of the last snapshot, and returns the time of that
// snapshot's run. The time is zero if there is none to build on.
func (m *mailbox) reuseLast(ctx context.Context, need missing) (time.Time, error) {
	last := m.entry.Last
	// Source mcp words recipients and dates its own way, so its rows are not mixed in.
	if last.Source != draft.REST || !last.View.Covers(m.Settings.View) {
		return time.Time{}, nil
	}
	if err := m.session.Memory.Grow(ctx, last.Bytes); err != nil {
		return time.Time{}, err
	}
	defer m.session.Memory.Shrink(last.Bytes)
	err := m.reuse(ctx, need, m.Archive.Rows(ctx, m.entry.Mailbox, last))
	if archive.Unreadable(err) {
		return time.Time{}, nil
	}
	return last.Run.Time(), err
}

// reuse keeps the stored rows whose message is the one that was listed.
func (m *mailbox) reuse(ctx context.Context, need missing, stored iter.Seq2[draft.Row, error]) error {
	for row, err := range stored {
		if err != nil {
			return err
		}
		if now := need[row.ID]; now.messageID != "" && now.messageID == row.MessageID {
			row.ThreadID = now.threadID
			if err := m.keep(ctx, row); err != nil {
				return err
			}
			if delete(need, row.ID); len(need) == 0 {
				break
			}
		}
	}
	return nil
}

// fetch gets the missing drafts, a few at a time, and returns the ids of those
// that it got, also when it fails.
func (m *mailbox) fetch(ctx context.Context, need missing) (fetched []string, _ error) {
	keeping := semaphore.NewWeighted(1) // held while waiting for memory, so not a mutex
	g, gctx := errgroup.WithContext(ctx)
	g.SetLimit(gmail.Parallel)
	get := func(id string) error {
		row, err := m.session.Get(gctx, id)
		if _, gone := errors.AsType[*gmail.GoneError](err); gone {
			return nil
		} else if err != nil {
			return err
		}
		if err := keeping.Acquire(m.saving, 1); err != nil {
			return err
		}
		defer keeping.Release(1)
		if err = m.keep(gctx, row); m.rows.Has(id) {
			fetched = append(fetched, id)
		}
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(need)) {
		if err := gctx.Err(); err != nil {
			g.Go(func() error { return err }) // the rest were never asked for
			break
		}
		g.Go(func() error { return m.guard(func() error { return get(id) }) })
	}
	err := g.Wait()
	return fetched, err
}
