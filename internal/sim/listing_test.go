package sim

import (
	"strings"
	"testing"
)

// Each kind of paging must be wrong in its own way, or no test could notice a
// client that trusts it.
func TestEditsDuringPaging(t *testing.T) {
	for _, test := range []struct {
		name   string
		cursor bool
		edit   func(*Mailbox)
		want   string
	}{
		{"offset, a listed draft is sent", false, func(m *Mailbox) { m.Send("a") }, "abde"},
		{"offset, an unlisted draft is saved", false, func(m *Mailbox) { m.Save(Draft{ID: "d"}) }, "abbce"},
		{"cursor, a listed draft is sent", true, func(m *Mailbox) { m.Send("a") }, "abcde"},
		{"cursor, an unlisted draft is saved", true, func(m *Mailbox) { m.Save(Draft{ID: "d"}) }, "abce"},
	} {
		m := New().AddUser("ana@example.com", Draft{ID: "a"}, Draft{ID: "b"}, Draft{ID: "c"}, Draft{ID: "d"}, Draft{ID: "e"})
		m.Cursor = test.cursor
		pages := []*Listing{m.page("", "", 2)}
		test.edit(m)
		for last := pages[0]; last.Next != 0; pages = append(pages, last) {
			last = m.page("", last.nextToken(), 2)
		}
		var got strings.Builder
		for _, page := range pages {
			for _, d := range page.Drafts {
				got.WriteString(d.ID)
			}
		}
		if got.String() != test.want {
			t.Errorf("%s: listed %s, want %s", test.name, &got, test.want)
		}
	}
}
