package report

import (
	"cmp"
	"context"
	"slices"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// Diff is what changed in one mailbox.
type Diff struct {
	Mailbox string
	// Events are step by step, and within a step in order of id.
	Events []*archive.Event
	// Compared is set if the mailbox has two snapshots that could be compared.
	Compared bool
	// Caveats say what the events leave out. With none, they are the whole story.
	Caveats []string
}

// DiffSummary is what is known once every mailbox has been compared.
type DiffSummary struct {
	// Damage describes the runs and snapshots that had to be passed over.
	Damage []string
	// Narrowed is set when no run was of all mailboxes, so some may be left out.
	Narrowed bool
	// Latest is the newest run that was read. Finished, if not empty, is the
	// newest that can gain no more snapshots: a diff since then loses nothing.
	Latest, Finished archive.RunID
}

// Diff passes visit, in order of mailbox, every step after f.Since and up to
// f.Until. Without f.Since, that is each mailbox's last step.
func (r *Reader) Diff(ctx context.Context, f Filter, visit func(*Diff) error) (*DiffSummary, error) {
	oldest, err := r.oldestNeeded(ctx, f)
	if err != nil {
		return nil, err
	}
	t, err := r.timeline(ctx, span{oldest: oldest, newest: f.Until, mailbox: f.Mailbox, needsEarlier: f.needsEarlier})
	if err != nil {
		return nil, err
	}
	f.defaultInternal(t)
	compare := func(ctx context.Context, m *mailbox, periods []*period) (*Diff, error) {
		return r.diffMailbox(ctx, &f, m, periods)
	}
	for d, err := range eachMailbox(ctx, r, t.mailboxes, f.periodsToRead, compare) {
		if err == nil {
			err = visit(d)
		}
		if err != nil {
			return nil, err
		}
	}
	return &DiffSummary{Damage: t.allDamage(), Narrowed: !t.hasWholeRun, Latest: t.newest, Finished: t.finished}, nil
}

// oldestNeeded returns the run at which reading can stop: the last of all
// mailboxes that is too old to have gained a snapshot which later plans lack.
// It is empty if every run must be read.
func (r *Reader) oldestNeeded(ctx context.Context, f Filter) (archive.RunID, error) {
	start := f.Since
	if start == "" {
		latest, err := r.Latest(ctx, f.Until)
		if err != nil {
			return "", err
		}
		start = latest
	}
	through := archive.Through(start.Time().Add(-archive.MaxRunAge))
	plan, err := r.archive.LastWhole(ctx, archive.Search{Query: r.Query, Through: through})
	if plan != nil {
		return plan.Run, nil
	}
	if archive.Unreadable(err) {
		return "", nil
	}
	return "", err
}

// needsEarlier is asked while runs are read, when the periods are the newest first.
func (f *Filter) needsEarlier(m *mailbox) bool {
	oldest := m.oldestSoFar()
	switch {
	case oldest == nil:
		return true
	case f.Since != "":
		return oldest.Run > f.Since
	}
	return oldest == m.periods[0].last
}

// window returns the periods that a diff is about.
func (f *Filter) window(m *mailbox) []*period {
	count := len(m.periods)
	switch {
	case f.Since != "":
		return m.since(f.Since)
	case count == 0, !m.configured && f.Mailbox == "":
		return nil
	case m.periods[count-1].first != m.periods[count-1].last:
		return m.periods[count-1:]
	}
	return m.periods[max(count-2, 0):]
}

// periodsToRead leaves out a period that is alone, unless its drafts are news.
func (f *Filter) periodsToRead(m *mailbox) []*period {
	periods := f.window(m)
	if len(periods) == 1 && !f.isNews(periods[0]) {
		return nil
	}
	return periods
}

// isNews reports whether a period with nothing before it gives events. Only a
// diff with a start has them: without one it would repeat them every time.
func (f *Filter) isNews(p *period) bool { return f.Since != "" && p.first.Run > f.Since }

func (r *Reader) diffMailbox(ctx context.Context, f *Filter, m *mailbox, periods []*period) (*Diff, error) {
	d := &Diff{Mailbox: m.address}
	err := r.walk(ctx, m, periods, func(s *step) error {
		d.Compared = d.Compared || s.comparable()
		if !s.comparable() && !f.isNews(s.to) {
			return nil
		}
		for e, err := range s.events() {
			if err != nil {
				return err
			}
			if f.admitsEvent(e) {
				d.Events = append(d.Events, e)
			}
		}
		return nil
	})
	window := f.window(m)
	repeated := func(p *period) bool { return p.first != p.last && p.last.Run > f.Since }
	d.Compared = d.Compared || slices.ContainsFunc(window, repeated)
	d.addCaveats(f, m, window)
	return d, err
}

func (d *Diff) addCaveats(f *Filter, m *mailbox, window []*period) {
	note := func(applies bool, caveat string) {
		if applies {
			d.Caveats = append(d.Caveats, caveat)
		}
	}
	note(!m.configured, "No longer configured")
	if len(window) > 0 {
		newest := m.newest()
		start := cmp.Or(f.Since, m.lastButOne)
		sourceChanged := slices.ContainsFunc(window, func(p *period) bool { return p.first.Source != newest.Source })
		note(len(m.damage) > 0, "Not compared with a snapshot that cannot be read")
		note(slices.ContainsFunc(m.deleted, func(run archive.RunID) bool { return run > start }), snapshotDeleted)
		note(sourceChanged, "Not compared across a change of source")
		note(m.configured && newest.Run <= f.Since, "No snapshot in this period")
		note(window[0].first == newest && newest.Run > f.Since, "Only one snapshot")
	}
	note(m.configured && m.latest.Snapshot == nil, "No snapshot in the latest run ("+m.latest.Why()+")")
	if slices.ContainsFunc(d.Events, func(e *archive.Event) bool { return e.MayBeWithheld }) {
		note(true, `Google withheld drafts, so "gone" may mean withheld`)
		return
	}
	withheld := slices.ContainsFunc(window, func(p *period) bool { return p.withheld })
	note(d.Compared && withheld, "Google withheld drafts, whose changes cannot be seen")
}

// Word says in one word what happened, with the fate in place of "gone" if it is known.
func Word(e *archive.Event) string {
	if e.Fate == draft.Unknown {
		return string(e.Kind)
	}
	return cmp.Or(string(e.Fate), string(e.Kind))
}
