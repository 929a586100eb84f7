package report

import "example.com/draftsnap/internal/archive"

// period is consecutive snapshots of a mailbox that have the same rows.
type period struct {
	first, last *Snapshot
	// withheld is set if Google left drafts out of any of them.
	withheld bool
}

// mailbox is what the runs that were read say of one mailbox.
type mailbox struct {
	address string
	// latest is how it fared in the newest run that has it.
	latest Result
	// configured is set unless the newest run of all mailboxes lacks it.
	configured bool
	forgotten  bool
	// missed are the runs that did not export it, and deleted those whose snapshot has gone.
	missed, deleted []archive.RunID
	// periods are the newest first while runs are read, and then the oldest first.
	periods []*period
	late    []lateSnapshot
	// lastButOne is the run of the snapshot before its newest, if there is one.
	lastButOne archive.RunID
	// earlier is the run that its oldest plan names as having the snapshot before.
	earlier archive.RunID
	// renamedTo is the address that the mailbox has had since.
	renamedTo *mailbox
	// damage describes its snapshots that could not be read, and newestDamaged
	// is set if the newest is among them.
	damage        []string
	newestDamaged bool
}

// newest returns the mailbox's newest snapshot, or nil.
func (m *mailbox) newest() *Snapshot {
	if len(m.periods) == 0 {
		return nil
	}
	return m.periods[len(m.periods)-1].last
}

// since returns the period in force at a moment, if there is one, and all later ones.
func (m *mailbox) since(moment archive.RunID) []*period {
	start := 0
	for i, p := range m.periods {
		if p.first.Run <= moment {
			start = i
		}
	}
	return m.periods[start:]
}

// oldestSoFar returns, while runs are read, the mailbox's oldest snapshot, or nil.
func (m *mailbox) oldestSoFar() *Snapshot {
	if len(m.periods) == 0 {
		return nil
	}
	return m.periods[len(m.periods)-1].first
}

// addSnapshot takes one that is older than those that the mailbox has.
func (m *mailbox) addSnapshot(s *Snapshot, detailSince archive.RunID) {
	withheld := s.Withheld.Total() > 0
	next := m.oldestSoFar()
	if next != nil && m.lastButOne == "" {
		m.lastButOne = s.Run
	}
	oldest := len(m.periods) - 1
	if next != nil && s.SHA256 == next.SHA256 && s.Source == next.Source && s.View == next.View {
		p := m.periods[oldest]
		p.first = s
		p.withheld = p.withheld || withheld
		return
	}
	if oldest > 0 && m.periods[oldest-1].first.Run <= detailSince {
		m.periods = m.periods[:oldest]
	}
	m.periods = append(m.periods, &period{first: s, last: s, withheld: withheld})
}
