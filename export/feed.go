package export

import (
	"context"
	"slices"
	"sync/atomic"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
)

// changes is what differs between a snapshot and the one before it.
type changes struct {
	feed    archive.Feed
	matches []match
}

// match is a draft that a term of the watch covers now, and did not before.
type match struct{ draftID, term string }

// compare finds the changes, and notes them in after's receipt.
func (a *attempt) compare(plan *archive.Plan, before, after *archive.Snapshot, r *archive.Receipt, held *lease) (*changes, error) {
	internal := a.job.app.Internal
	if len(internal) == 0 {
		internal = slices.Concat(plan.Domains, draft.OwnDomains(slices.Values([]string{r.Mailbox}))) // an old plan has none
	}
	c := new(changes)
	for event, err := range archive.Events(before, after, r) {
		if err != nil {
			return nil, err
		}
		if err := c.feed.Add(*event); err != nil {
			return nil, err
		}
		for _, term := range a.job.app.Watch.Matches(&event.Change, internal) {
			c.matches = append(c.matches, match{draftID: event.ID, term: term})
		}
	}
	held.add(c.feed.Size())
	r.Previous = before.Ref
	r.Changes = c.feed.Changes()
	r.Changes.Matched = len(c.matches)
	return c, nil
}

// publish logs the matches, and then writes the feed. So a feed that exists
// proves that its matches were logged, and a kill can only repeat them.
func (a *attempt) publish(ctx context.Context, run archive.RunID, mailbox string, c *changes) error {
	for _, m := range c.matches {
		if a.matches.admit() {
			a.job.Log.Warn("A draft matches the watch.", "event", eventDraftMatched, "run", run, "mailbox", mailbox, "draft", m.draftID, "term", m.term)
		}
	}
	return patiently(ctx, func() error { return a.archive.WriteFeed(ctx, run, mailbox, &c.feed) })
}

// MaxMatches is the most matches that one attempt logs. It then logs a count of
// the rest.
const MaxMatches = 1000

// matchLog counts an attempt's matches against MaxMatches.
type matchLog struct{ count atomic.Int64 }

func (l *matchLog) admit() bool { return l.count.Add(1) <= MaxMatches }

func (l *matchLog) omitted() int64 { return max(l.count.Load()-MaxMatches, 0) }
