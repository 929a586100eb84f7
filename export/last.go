package export

import (
	"context"

	"example.com/draftsnap/internal/archive"
)

// lastSnapshot is the snapshot to compare with: the zero one if the mailbox has
// none of the same source.
type lastSnapshot struct {
	read     chan struct{} // closed when the rest is set
	snapshot *archive.Snapshot
	err      error
}

func (m *mailbox) startReadingLast(ctx context.Context) {
	ref := m.entry.Last
	if ref.Source != m.scope.Source {
		ref = archive.Ref{}
	}
	last := &lastSnapshot{read: make(chan struct{})}
	m.last = last
	go func() {
		defer close(last.read)
		last.snapshot, last.err = m.attempt.readSnapshot(ctx, m.entry.Mailbox, ref, m.memory)
	}()
}

// readLast returns the last snapshot, which is read only once.
func (m *mailbox) readLast(ctx context.Context) (*archive.Snapshot, error) {
	if m.last == nil {
		m.startReadingLast(ctx)
	}
	<-m.last.read
	return m.last.snapshot, ofStore(m.last.err)
}
