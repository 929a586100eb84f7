package report

import (
	"bytes"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/draftsnap/internal/cli/term"
)

var csvHeader = []string{"record", "mailbox", "run", "note", "id", "date", "age_days", "stale", "outside_domains", "to", "cc", "bcc", "subject"}

// Sheet gathers an audit's drafts as CSV. They wait in memory because coverage
// comes first, and is known only once every snapshot has been read.
type Sheet struct {
	drafts bytes.Buffer
	csv    *csv.Writer
}

// NewSheet returns a sheet whose Add is the Visit of an audit.
func NewSheet() *Sheet {
	s := new(Sheet)
	s.csv = csv.NewWriter(&s.drafts)
	return s
}

// Add adds a draft.
func (s *Sheet) Add(d *Draft) error {
	age := "unknown"
	if d.AgeDays != nil {
		age = strconv.Itoa(*d.AgeDays)
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	return s.csv.Write(record("draft", d.Mailbox, string(d.Run), "", d.ID, d.Date, age, strconv.FormatBool(d.Stale),
		list(d.Outside), list(d.To), list(d.Cc), list(d.Bcc), d.Subject))
}

// Write writes one table: the header, the coverage, then the drafts.
func (s *Sheet) Write(w io.Writer, a *Audit) error {
	c := &a.Coverage
	summary := append([]string{c.Headline()}, c.Warnings()...)
	summary = append(summary, c.Basis(), "As of "+minute(c.AsOf)+" UTC. Stale is "+a.StaleRule()+", and outside is "+a.OutsideRule()+".")
	records := [][]string{csvHeader, record("coverage", "", "", strings.Join(summary, " "))}
	for _, g := range c.Gaps {
		records = append(records, record("coverage", g.Mailbox, string(g.Run), g.describe()))
	}
	if err := csv.NewWriter(w).WriteAll(records); err != nil {
		return err
	}
	s.csv.Flush()
	_, err := s.drafts.WriteTo(w)
	return err
}

// formula matches where a spreadsheet would start one. That is also after a
// semicolon, on which it splits lines in many locales.
var formula = regexp.MustCompile(`(^|;)([\s\p{Z}"]*[-=+@＝＋－＠])`)

// record fills a line with cells that stay text in a spreadsheet and a terminal.
func record(cells ...string) []string {
	line := make([]string, len(csvHeader))
	for i, cell := range cells {
		if line[i] = term.Text(cell); mayHoldFormula(line[i]) {
			line[i] = formula.ReplaceAllString(line[i], "$1'$2")
		}
	}
	return line
}

// mayHoldFormula spares most cells the regexp, which is slow.
func mayHoldFormula(cell string) bool {
	first, _ := utf8.DecodeRuneInString(cell)
	return cell != "" && !unicode.In(first, unicode.L, unicode.N) || strings.Contains(cell, ";")
}
