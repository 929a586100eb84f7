package sim

import (
	"encoding/base64"
	"fmt"
	"slices"
)

// Listing is one page of one pass over a mailbox. A page token holds a plain
// offset, so edits during a pass repeat some drafts and skip others. Under
// Mailbox.Cursor the offset is into the order in which the pass began, so
// nothing repeats, but a draft that is saved before its page is missed.
type Listing struct {
	Pass, Offset int
	Drafts       []Draft
	// Next is the offset of the next page, or 0 on the last.
	Next int
}

func (l *Listing) nextToken() string {
	if l.Next == 0 {
		return ""
	}
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%d ~~~%d", l.Pass, l.Next))
}

// page returns nil for a token that Google did not give.
func (m *Mailbox) page(query, token string, size int) *Listing {
	m.google.mu.Lock()
	defer m.google.mu.Unlock()
	l := new(Listing)
	if token == "" {
		l.Pass = m.google.next()
	} else {
		text, _ := base64.StdEncoding.DecodeString(token)
		_, err := fmt.Sscanf(string(text), "%d ~~~%d", &l.Pass, &l.Offset)
		if err != nil || l.Offset < 0 {
			return nil
		}
	}
	drafts := m.drafts
	if query != "" {
		drafts = slices.DeleteFunc(slices.Clone(drafts), func(d Draft) bool { return !d.matches(query) })
	}
	if m.Cursor {
		if token == "" {
			m.passes[l.Pass] = drafts
		}
		return m.pageByCursor(l, size)
	}
	end := l.Offset + size
	if end < len(drafts) {
		l.Next = end
	}
	l.Drafts = drafts[min(l.Offset, len(drafts)):min(end, len(drafts))]
	return l
}

// pageByCursor fills l with the next drafts that have not moved since its pass began.
func (m *Mailbox) pageByCursor(l *Listing, size int) *Listing {
	order, ok := m.passes[l.Pass]
	if !ok {
		return nil
	}
	for i := l.Offset; i < len(order); i++ {
		now, listed := m.listed(order[i].ID)
		if !listed || now.MessageID != order[i].MessageID {
			continue
		}
		if len(l.Drafts) == size {
			l.Next = i
			break
		}
		l.Drafts = append(l.Drafts, now)
	}
	return l
}
