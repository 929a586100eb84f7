package report

import (
	"context"
	"iter"

	"example.com/draftsnap/internal/archive"
)

// These bound the snapshots that are read at once, and their size.
const (
	snapshotsAtOnce = 256
	bytesAtOnce     = 32 << 20
)

func (p *period) cost() int64 { return max(p.first.Bytes, bytesAtOnce/snapshotsAtOnce) }

// step takes a mailbox from one period to the next.
type step struct {
	// from is nil in the first step.
	from, to *period
	// whole has all the rows of to. before and after have only those that differ.
	whole, before, after *archive.Snapshot
}

// comparable reports whether the step has two snapshots of one source. The
// sources list different drafts, and word them differently.
func (s *step) comparable() bool { return s.from != nil && s.from.last.Source == s.to.first.Source }

// events are what the job would write to the feed for this step, with content.
func (s *step) events() iter.Seq2[*archive.Event, error] {
	return archive.Events(s.before, s.after, &archive.Receipt{Withheld: s.to.first.Withheld, Fates: s.to.first.fates})
}

// walk reads some periods of a mailbox, oldest first, and each checksum once.
// It steps over a snapshot that cannot be read, and notes that in m.
func (r *Reader) walk(ctx context.Context, m *mailbox, periods []*period, visit func(*step) error) error {
	firstUse := map[string]*period{}
	lastUse := map[string]*period{}
	for _, p := range periods {
		if firstUse[p.first.SHA256] == nil {
			firstUse[p.first.SHA256] = p
		}
		lastUse[p.first.SHA256] = p
	}
	type download struct {
		period *period
		rows   *archive.Snapshot
		damage error
	}
	read := func(ctx context.Context, p *period) (download, error) {
		defer r.done.Add(1)
		if firstUse[p.first.SHA256] != p {
			return download{period: p}, nil
		}
		rows, err := r.archive.Read(ctx, m.address, p.last.Ref)
		if archive.Unreadable(err) {
			return download{period: p, damage: err}, nil
		}
		return download{period: p, rows: rows}, err
	}

	kept := map[string]download{} // for the periods that repeat an earlier one
	previous := &step{whole: new(archive.Snapshot)}
	for d, err := range inOrder(ctx, each(periods), readAhead[*period]{bytesAtOnce, (*period).cost}, read) {
		if err != nil {
			return err
		}
		p := d.period
		sum := p.first.SHA256
		if earlier, ok := kept[sum]; ok {
			d = earlier
		}
		kept[sum] = d
		if lastUse[sum] == p {
			delete(kept, sum)
		}
		err = d.damage
		if err == nil {
			s := &step{from: previous.to, to: p, whole: new(*d.rows)}
			s.whole.Ref = p.last.Ref
			s.before, s.after = archive.Differing(previous.whole, s.whole)
			s.after.Ref = p.first.Ref
			previous = s
			err = visit(s)
		}
		if archive.Unreadable(err) {
			m.damage = append(m.damage, err.Error())
			m.newestDamaged = p.last == m.newest()
		} else if err != nil {
			return err
		}
	}
	return nil
}

// eachMailbox yields an answer for each mailbox, in order. choose gives the
// periods that answer will walk.
func eachMailbox[R any](ctx context.Context, r *Reader, mailboxes []*mailbox, choose func(*mailbox) []*period,
	answer func(context.Context, *mailbox, []*period) (R, error),
) iter.Seq2[R, error] {
	for _, m := range mailboxes {
		r.due.Add(int64(len(choose(m))))
	}
	ahead := readAhead[*mailbox]{limit: bytesAtOnce, cost: func(m *mailbox) (cost int64) {
		for _, p := range choose(m) {
			cost += p.cost()
		}
		return max(cost, bytesAtOnce/snapshotsAtOnce)
	}}
	return inOrder(ctx, each(mailboxes), ahead, func(ctx context.Context, m *mailbox) (R, error) {
		return answer(ctx, m, choose(m))
	})
}

func allPeriods(m *mailbox) []*period { return m.periods }
