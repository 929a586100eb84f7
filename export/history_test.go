package export

import (
	"slices"
	"testing"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/gmail"
)

const day = 24 * time.Hour

// noon is 04:00 of Google's day.
var noon = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)

func failed(code fault.Code, pages int) archive.Receipt {
	return archive.Receipt{Outcome: archive.Failed, Failure: fault.Failure{Code: code}, Pages: pages, Calls: pages + 1}
}

func TestLearn(t *testing.T) {
	yesterday, lastWeek := noon.Add(-day), noon.Add(-7*day)
	usual := archive.History{Tried: yesterday, Pages: 5}
	capped := archive.History{Tried: yesterday, Pages: 5, Capped: true}
	for name, test := range map[string]struct {
		before          archive.History
		leads, laterRun bool
		receipt         archive.Receipt
		want            archive.History
	}{
		"never tried":           {before: usual, want: usual},
		"exported":              {before: archive.History{Pages: 9, TooBig: true, WentFirst: true}, receipt: archive.Receipt{Outcome: archive.Exported, Pages: 2}, want: archive.History{Tried: noon, Pages: 2}},
		"out of time":           {before: usual, receipt: archive.Receipt{Outcome: archive.Pending, Pages: 7, Calls: 7}, want: archive.History{Tried: yesterday, Pages: 7}},
		"no token":              {before: usual, receipt: archive.Receipt{Outcome: archive.Failed}, want: usual},
		"its client failed":     {before: usual, receipt: failed(fault.APIDisabled, 0), want: usual},
		"failed":                {before: usual, receipt: failed(fault.BadReply, 1), want: archive.History{Tried: noon, Pages: 5}},
		"cut by the cap":        {before: usual, receipt: failed(fault.DailyQuota, 3), want: capped},
		"led, and cut":          {before: usual, leads: true, receipt: failed(fault.DailyQuota, 3), want: capped},
		"led, and cut again":    {before: capped, leads: true, receipt: failed(fault.DailyQuota, 3), want: archive.History{Tried: noon, Pages: 5, Capped: true}},
		"cut again":             {before: capped, receipt: failed(fault.DailyQuota, 3), want: capped},
		"led a later run":       {before: capped, leads: true, laterRun: true, receipt: failed(fault.DailyQuota, 3), want: capped},
		"too big":               {before: usual, receipt: failed(fault.TooBig, 300), want: archive.History{Tried: noon, Pages: 300, Capped: true, TooBig: true}},
		"too big, going last":   {before: archive.History{Tried: yesterday, TooBig: true}, receipt: failed(fault.TooBig, 300), want: archive.History{Tried: yesterday, Pages: 300, Capped: true, TooBig: true}},
		"too big, having first": {before: archive.History{Tried: lastWeek, TooBig: true}, receipt: failed(fault.TooBig, 300), want: archive.History{Tried: lastWeek, Pages: 300, Capped: true, TooBig: true, WentFirst: true}},
	} {
		test.receipt.Led = test.leads
		m := &archive.Mailbox{Entry: archive.Entry{History: test.before}, Receipt: &test.receipt}
		if got := learn(&archive.Plan{Created: noon, OpensDay: !test.laterRun}, m); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestOrder(t *testing.T) {
	want := []string{"a week after too big", "new", "old", "long", "short", "went first", "too big", "suspended"}
	h := &history{mailboxes: map[string]archive.History{
		"a week after too big": {Tried: noon.Add(-7*day + time.Hour), TooBig: true},
		"old":                  {Tried: noon.Add(-9 * day)},
		"long":                 {Tried: noon.Add(-day), Pages: 9},
		"short":                {Tried: noon.Add(-day), Pages: 1},
		"went first":           {Tried: noon.Add(-30 * day), TooBig: true, WentFirst: true, Pages: 2},
		"too big":              {Tried: noon.Add(-6 * day), TooBig: true, Pages: 300},
	}}
	for _, test := range []struct {
		lastRun            time.Duration
		narrowed           bool
		opensDay, deferred bool
	}{
		{lastRun: day, opensDay: true},
		{lastRun: 6 * time.Hour, opensDay: true, deferred: true},
		{lastRun: time.Hour, deferred: true},
		{lastRun: 6 * time.Hour, narrowed: true},
	} {
		h.runs = []*archive.Summary{
			{Plan: &archive.Plan{Created: noon.Add(-time.Minute), Narrowed: true}},
			{Plan: &archive.Plan{Created: noon.Add(-test.lastRun)}},
		}
		entries := []archive.Entry{{Mailbox: "suspended", Skipped: "suspended"}}
		for _, mailbox := range slices.Backward(want[:len(want)-1]) {
			entries = append(entries, archive.Entry{Mailbox: mailbox})
		}
		plan := &archive.Plan{Created: noon, Narrowed: test.narrowed}
		h.order(entries, plan, gmail.Quota{Daily: 5000})
		for i, e := range entries {
			if e.Mailbox != want[i] || plan.OpensDay != test.opensDay || e.Deferred != (e.Mailbox == "too big" && test.deferred) {
				t.Errorf("%+v: place %d has %+v, want %s", test, i, e, want[i])
			}
		}
	}
}

func TestThoseWhoHaveNotHadATurnInTheRunGoFirst(t *testing.T) {
	tried := func(mailbox string, r archive.Receipt, ago time.Duration) *archive.Mailbox {
		r.Finished, r.Failure.Retryable = noon.Add(-ago), true
		return &archive.Mailbox{Entry: archive.Entry{Mailbox: mailbox}, Outcome: r.Outcome, Receipt: &r}
	}
	batch := &archive.Batch{Mailboxes: []*archive.Mailbox{
		tried("just now", failed(fault.BadReply, 1), time.Second),
		tried("earlier", failed(fault.BadReply, 1), time.Hour),
		tried("capped", failed(fault.DailyQuota, 1), time.Minute),
		tried("no call", archive.Receipt{Outcome: archive.Pending}, 0),
	}}
	var got []string
	for _, it := range new(attempt).dueMailboxes([]*archive.Batch{batch}) {
		got = append(got, it.state.Mailbox)
	}
	if want := []string{"capped", "no call", "earlier", "just now"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
