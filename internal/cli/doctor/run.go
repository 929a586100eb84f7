package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/deployed"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/fault"
)

// stalled is longer than any attempt and the back-off after it.
const stalled = time.Hour

// run is what a past run says about today.
type run struct {
	plan      *archive.Plan
	mailboxes map[string]past // without those that were skipped
	outcomes  map[archive.Outcome]int
	causes    map[fault.Code]*cause
	active    time.Time // when a mailbox was last finished
}

// past is how one mailbox fared.
type past struct {
	secret string
	failed bool
	// pages is 0 if it was never listed. drafts is exact only if it was exported.
	pages, drafts int
	exported      bool
}

// cause is the mailboxes that failed in one way, and the first of them.
type cause struct {
	count int
	first *archive.Receipt
}

// lastRun returns the newest run of all mailboxes, or nil. With a job that has
// fired, it leaves out later runs: one made from a terminal, with a person's
// credentials, must not hide that the function's own failed.
func (d *Doctor) lastRun(ctx context.Context, job *deployed.Job) *run {
	var until time.Time
	if job != nil && !job.Attempted.IsZero() {
		until = job.Attempted.Add(time.Minute) // for a cold start
	}
	r, err := d.readRun(ctx, until)
	switch {
	case err != nil:
		// New runs do without history that cannot be read.
		d.Report(d.failed(checkRun, "", err).at(Warn))
		return nil
	case r != nil:
		d.judge(r)
	case d.Function == nil:
		d.Report(checkRun.ok("none yet"))
	}
	// Until the job has fired, a run may have been made from a terminal.
	if d.Function != nil && (r == nil || job != nil && job.Attempted.IsZero()) {
		d.Report(checkRun.warn("the schedule has made no run, so the function's own access is unproven").fix("Run: %s", d.jobCommand("run")))
	}
	return r
}

func (d *Doctor) readRun(ctx context.Context, until time.Time) (*run, error) {
	looked := 0
	for id, err := range d.App.Archive.Runs(ctx) {
		if err != nil || looked == archive.MaxLookBack {
			return nil, err
		}
		if !until.IsZero() && id.Time().After(until) {
			continue
		}
		plan, err := d.App.Archive.Plan(ctx, id)
		if err != nil {
			return nil, err
		}
		if looked++; !plan.Narrowed && plan.Query == d.App.Scope.Query {
			r := &run{plan, map[string]past{}, map[archive.Outcome]int{}, map[fault.Code]*cause{}, plan.Created}
			return r, d.App.Archive.Scan(ctx, plan, r.count)
		}
	}
	return nil, nil
}

func (r *run) count(b *archive.Batch) error {
	for _, m := range b.Mailboxes {
		outcome := m.Outcome()
		if outcome == archive.Skipped {
			continue
		}
		r.outcomes[outcome]++
		p := past{secret: m.Secret, pages: m.Pages, failed: outcome == archive.Failed, exported: outcome == archive.Exported}
		if m.Receipt != nil {
			if p.drafts = m.Receipt.Drafts; p.exported || m.Receipt.Pages > p.pages {
				p.pages = m.Receipt.Pages
			}
			if m.Receipt.Finished.After(r.active) {
				r.active = m.Receipt.Finished
			}
		}
		if p.failed {
			r.blame(m.Receipt)
		}
		r.mailboxes[m.Mailbox] = p
	}
	return nil
}

func (r *run) blame(receipt *archive.Receipt) {
	c := cmp.Or(r.causes[receipt.Code], &cause{first: receipt})
	if c.count++; receipt.Mailbox < c.first.Mailbox {
		c.first = receipt
	}
	r.causes[receipt.Code] = c
}

// entries returns the run's mailboxes, for when today's cannot be listed.
func (r *run) entries() (entries []archive.Entry) {
	for mailbox, p := range r.mailboxes {
		entries = append(entries, archive.Entry{Mailbox: mailbox, Secret: p.secret})
	}
	return entries
}

// judge fails only a function's run. On this machine the other checks use the
// run's own credentials, and so know better.
func (d *Doctor) judge(r *run) {
	id, pending, level := r.plan.Run, r.outcomes[archive.Pending], Warn
	if d.Function != nil {
		level = Fail
	}
	if pending+len(r.causes) == 0 {
		d.Report(checkRun.ok("%s exported %s", id, mailboxCount(r.outcomes[archive.Exported])))
	}
	for _, code := range slices.Sorted(maps.Keys(r.causes)) {
		c := r.causes[code]
		f := checkRun.failure(c.first.Mailbox, *c.first.Failure).at(level)
		f.Message, f.Others = "failed in "+string(id)+": "+f.Message, c.count-1
		d.Report(f)
	}
	switch left := mailboxCount(pending); {
	case pending == 0:
	case time.Since(r.active) < stalled:
		d.Report(checkRun.warn("%s has %s to go, and may still be at work", id, left).fix("Follow it with: draftsnap status %s%s", id, d.App.Flags))
	case r.plan.Queued:
		d.Report(d.failed(checkRun, "", fault.New(fault.TasksLost, "%s stopped with %s to go", id, left)).at(level))
	default:
		d.Report(checkRun.fail("%s stopped with %s to go", id, left).at(level).
			fix("If runs lack time, raise DRAFTSNAP_BUDGET, or deploy with: ./deploy.sh --fan-out"))
	}
}

func mailboxCount(n int) string { return term.Count(n, "mailbox", "mailboxes") }
