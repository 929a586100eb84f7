package draft

import (
	"io"
	"mime"
	"net/mail"
	"regexp"
	"strings"
)

var (
	// Display names are dropped, so any charset will do for them.
	addresses = mail.AddressParser{WordDecoder: &mime.WordDecoder{
		CharsetReader: func(_ string, text io.Reader) (io.Reader, error) { return text, nil },
	}}
	listItem   = regexp.MustCompile(`[^,;]*[,;]?`)
	groupLabel = regexp.MustCompile(`^[^"<@:]*:`)
)

// maxNameItems is how many commas or semicolons a display name may span.
const maxNameItems = 8

// ParseHeader returns the addresses in a To, Cc or Bcc header. A draft's header
// is often half-typed: what is not an address is kept as it was typed, and
// costs none of the addresses beside it.
func ParseHeader(header string) []string {
	if all, ok := parseList(header); ok {
		return all
	}
	var all []string
	for items := listItem.FindAllString(header, -1); len(items) > 0; {
		found, used := firstRecipient(items)
		all, items = append(all, found...), items[used:]
	}
	return all
}

// firstRecipient reads the shortest run of items that makes an address, or else
// takes the first item as typed.
func firstRecipient(items []string) (found []string, used int) {
	text := func(n int) string { return strings.Trim(strings.Join(items[:n], ""), ",; \t\r\n") }
	// Only a quoted name or a comment has a separator inside it.
	for n := 1; n == 1 || n <= min(len(items), maxNameItems) && strings.ContainsAny(items[0], `"(`); n++ {
		if found, ok := parseList(groupLabel.ReplaceAllString(text(n), "")); ok {
			return found, n
		}
	}
	if typed := text(1); typed != "" {
		return []string{typed}, 1
	}
	return nil, 1
}

func parseList(list string) ([]string, bool) {
	parsed, err := addresses.ParseList(list)
	found := make([]string, len(parsed))
	for i, a := range parsed {
		found[i] = a.Address
	}
	return found, err == nil
}
