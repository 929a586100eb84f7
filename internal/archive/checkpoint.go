package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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

// revisionTag is in the name of a checkpoint whose rows may be reused.
var revisionTag = fmt.Sprintf("r%d_", draft.Revision)

// Checkpoint keeps the rows with the given ids for a later attempt. It lies
// outside drafts/, so nothing mistakes it for a snapshot.
func (a *Archive) Checkpoint(ctx context.Context, rows *RowSet, ids []string) error {
	var pieces [][][]byte
	size := checkpointBytes
	for _, line := range rows.lines(ids) {
		if size >= checkpointBytes {
			pieces = append(pieces, nil)
			size = 0
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], line)
		size += len(line)
	}
	prefix := fmt.Sprintf("%s%s_%s_%s", checkpointsPrefix(rows.mailbox), countdown(time.Now()), rows.scope.View, revisionTag)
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
			has, rest, _ := strings.Cut(rest, "_")
			if !draft.View(has).Covers(view) || !strings.HasPrefix(rest, revisionTag) {
				continue
			}
			data, err := a.store.Read(ctx, name, 0, store.All)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				yield(draft.Row{}, err)
				return
			}
			if checkSeal(name, data) != nil {
				continue
			}
			for row, err := range decodeRows(name, bytes.Lines(data)) {
				if !yield(row, err) {
					return
				}
			}
		}
	}
}
