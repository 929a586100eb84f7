package report_test

import (
	"cmp"
	"flag"
	"io"
	"testing"
	"time"

	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/store/folder"
)

var fleetDir = flag.String("fleet", "", "a new folder in which to leave the benchmark's store, to time the CLI on")

// BenchmarkFleet answers from 5,000 mailboxes and 30 runs. Writing them takes
// 300,000 files and over a gigabyte.
func BenchmarkFleet(b *testing.B) {
	s := storyIn(b, folder.New(cmp.Or(*fleetDir, b.TempDir())))
	s.now = time.Now().AddDate(0, 0, -29) // so that the CLI finds the last run current
	for night := range 30 {
		s.run(fleet(5000, night)...)
	}
	for _, answer := range []struct {
		name string
		run  func() error
	}{
		{"status", func() error { _, err := s.reader().Status(b.Context(), 7, 0); return err }},
		{"diff", func() error { s.diffs(report.Window{}); return nil }},
		{"report", func() error { return s.audit(s.criteria()).WriteHTML(io.Discard) }},
	} {
		b.Run(answer.name, func(b *testing.B) {
			for b.Loop() {
				s.check(answer.run())
			}
		})
	}
}
