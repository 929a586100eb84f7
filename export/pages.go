package export

import (
	"context"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

// The limits of one mailbox.
const (
	MaxDrafts = 500_000
	MaxBytes  = 512 << 20
)

const (
	// maxIdlePages in a row that bring nothing new mean that paging is stuck.
	maxIdlePages = 10
	// maxReasons keeps a receipt small. Google has eight.
	maxReasons = 24
	// rowOverhead is about what a row takes in memory besides its own bytes.
	rowOverhead = 160
)

// listAll gathers the mailbox from a source whose pages hold whole drafts.
func (m *mailbox) listAll(ctx context.Context) error {
	return m.list(ctx, func(drafts []draft.Row) (int, error) {
		before := m.rows.Len()
		err := m.keep(ctx, drafts...)
		return m.rows.Len() - before, err
	})
}

// list pages through the mailbox. take is given each page's drafts, and says
// how many of them were new. Only the absence of a token ends the listing:
// Google withholds drafts, so an empty page can be followed by more.
func (m *mailbox) list(ctx context.Context, take func([]draft.Row) (int, error)) error {
	m.receipt.Withheld = draft.Withheld{}
	tokens := map[string]bool{}
	listed, idle := 0, 0
	for token := ""; ; {
		page, err := m.session.Page(ctx, token)
		if err != nil {
			return err
		}
		m.receipt.Pages++
		fresh, err := take(page.Drafts)
		if err != nil {
			return err
		}
		for reason, n := range page.Withheld {
			m.receipt.Withheld[reason] += n
			fresh += n
		}
		if listed, idle = listed+fresh, idle+1; fresh > 0 {
			idle = 0
		}
		switch token = page.Next; {
		case listed > MaxDrafts:
			return fault.New(fault.OverLimit, "the mailbox has over %d drafts", MaxDrafts)
		case len(m.receipt.Withheld) > maxReasons:
			return fault.New(fault.BadReply, "Gmail gave over %d reasons for withholding drafts", maxReasons)
		case token == "":
			return nil
		case tokens[token]:
			return fault.New(fault.PagingLoop, "page %d has the token of an earlier page", m.receipt.Pages)
		case idle == maxIdlePages:
			return fault.New(fault.PagingLoop, "%d pages in a row brought no new draft", maxIdlePages)
		}
		tokens[token] = true
	}
}

// keep adds drafts to the snapshot, and waits until there is memory for more.
// It is not safe for concurrent use.
func (m *mailbox) keep(ctx context.Context, drafts ...draft.Row) error {
	count, size := m.rows.Len(), m.rows.Size()
	for _, d := range drafts {
		if err := m.rows.Add(d); err != nil {
			return err
		}
	}
	if m.rows.Size() > MaxBytes {
		return fault.New(fault.OverLimit, "the snapshot would be over %d MiB", MaxBytes>>20)
	}
	count = m.rows.Len() - count
	m.advance(0, count)
	return m.session.Memory.Grow(ctx, m.rows.Size()-size+int64(count)*rowOverhead)
}
