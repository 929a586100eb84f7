package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"

	"example.com/draftsnap/internal/cli/term"
)

// matchEvent marks a match of the watch in the job's log.
const matchEvent = "draft_matched"

func describeMatch(watched, id, mailbox, flags string) string {
	return "Match for " + watched + ": " + showCommand(id, mailbox, flags)
}

// matchPrinter is the job's log on a terminal. It keeps the matches of the
// watch, and drops the other lines, which the result repeats. It reads only a
// record's own attributes, so the job logs those lines without Logger.With.
type matchPrinter struct {
	flags string

	mu    sync.Mutex
	lines []string
}

func (*matchPrinter) Enabled(context.Context, slog.Level) bool { return true }
func (p *matchPrinter) WithAttrs([]slog.Attr) slog.Handler     { return p }
func (p *matchPrinter) WithGroup(string) slog.Handler          { return p }

func (p *matchPrinter) Handle(_ context.Context, record slog.Record) error {
	fields := map[string]string{}
	for attr := range record.Attrs {
		fields[attr.Key] = attr.Value.String()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch fields["event"] {
	case matchEvent:
		p.lines = append(p.lines, describeMatch(fields["term"], fields["draft"], fields["mailbox"], p.flags))
	case "matches_omitted":
		p.lines = append(p.lines, fmt.Sprintf("More matches: %s. List them with draftsnap find%s", fields["count"], p.flags))
	}
	return nil
}

func (p *matchPrinter) print(w io.Writer) {
	for _, line := range slices.Sorted(slices.Values(p.lines)) {
		term.NewOutput(w).Say("", line)
	}
}
