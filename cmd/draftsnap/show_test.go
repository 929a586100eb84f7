package main

import (
	"strings"
	"testing"

	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/draft"
)

func TestShowSaysThatAMessageIsIncomplete(t *testing.T) {
	for _, isIncomplete := range []bool{false, true} {
		row := &draft.Row{Mailbox: "ana@example.com", ID: "r-1", Incomplete: isIncomplete}
		h := &report.History{Draft: row, Content: &row.Content, Versions: []*report.Version{{View: draft.Full, Draft: row}}}
		var out, notes strings.Builder
		r := &reading{out: term.NewOutput(&out), notes: term.NewOutput(&notes)}
		printHistory(r, h)
		if err := writeMessage(r, h); err != nil {
			t.Fatal(err)
		}
		for _, said := range []string{out.String(), notes.String()} {
			if strings.Contains(said, "could not be read whole") != isIncomplete {
				t.Errorf("incomplete is %v, and show says:\n%s", isIncomplete, said)
			}
		}
	}
}
