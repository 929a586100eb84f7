package archive

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"
	"time"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/store"
)

// checkpointBytes is where a checkpoint is split, so that it can be read back a
// little at a time.
const checkpointBytes = 2 << 20

// Checkpoint keeps the rows with the given ids for a later attempt. It lies
// outside drafts/, so nothing mistakes it for a snapshot.
func (a *Archive) Checkpoint(ctx context.Context, rows *RowSet, ids []string) error {
	var pieces [][][]byte
	size := checkpointBytes
	for _, line := range rows.lines(ids) {
		if size >= checkpointBytes {
			pieces, size = append(pieces, nil), 0
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], line)
		size += len(line)
	}
	prefix := checkpointsPrefix(rows.mailbox) + countdown(time.Now()) + "_" + string(rows.view) + "_"
	return each(ctx, pieces, func(ctx context.Context, lines [][]byte) error {
		return ignoreExist(a.store.Create(ctx, sealedName(prefix, lines...), "", lines...))
	})
}

// Checkpointed yields the rows of a mailbox's checkpoints that were written at
// or after since and that cover view, newest first. A checkpoint that is gone
// or damaged is passed over: its rows can be fetched again.
func (a *Archive) Checkpointed(ctx context.Context, mailbox string, view draft.View, since time.Time) iter.Seq2[draft.Row, error] {
	prefix := checkpointsPrefix(mailbox)
	return func(yield func(draft.Row, error) bool) {
		for name, err := range a.store.List(ctx, prefix) {
			if err != nil {
				yield(draft.Row{}, err)
				return
			}
			written, rest, _ := strings.Cut(strings.TrimPrefix(name, prefix), "_")
			if !since.IsZero() && written > countdown(since) {
				return
			}
			if has, _, _ := strings.Cut(rest, "_"); !draft.View(has).Covers(view) {
				continue
			}
			data, err := a.store.Read(ctx, name, 0, store.All)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				yield(draft.Row{}, err)
				return
			}
			if checkSeal(name, data) == nil && !yieldRows(name, data, yield) {
				return
			}
		}
	}
}
