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

// matchPrinter is the job's log on a terminal. It keeps the matches of the
// watch, and drops the other lines, which the result repeats.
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
	case "draft_matched":
		p.lines = append(p.lines, fmt.Sprintf("Match for %s: draftsnap show %s --mailbox %s%s",
			fields["term"], term.Word(fields["draft"]), term.Word(fields["mailbox"]), p.flags))
	case "matches_omitted":
		p.lines = append(p.lines, fmt.Sprintf("More matches: %s. List them with draftsnap find%s", fields["count"], p.flags))
	}
	return nil
}

func (p *matchPrinter) print(w io.Writer) {
	for _, line := range slices.Sorted(slices.Values(p.lines)) {
		fmt.Fprintln(w, term.Text(line))
	}
}
