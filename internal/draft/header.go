package draft

import (
	"io"
	"mime"
	"net/mail"
	"regexp"
	"strings"
)

var (
	// Display names are dropped and addresses are ASCII or UTF-8, so any charset will do.
	words = &mime.WordDecoder{
		CharsetReader: func(_ string, text io.Reader) (io.Reader, error) { return text, nil },
	}
	addresses = mail.AddressParser{WordDecoder: words}
	// listItem ends at a separator, unless that is in a comment after an @.
	listItem   = regexp.MustCompile(`(?:@(?:` + commentPattern(`[^()\\]|\\.`) + `|[^,;(\\])*|[^,;])*[,;]?`)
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
	items := listItem.FindAllString(header, -1)
	for len(items) > 0 {
		found, used := firstRecipient(items)
		all = append(all, found...)
		items = items[used:]
	}
	return all
}

// firstRecipient reads the shortest run of items that makes an address, or else
// takes the first item as typed.
func firstRecipient(items []string) (found []string, used int) {
	text := func(n int) string { return strings.Trim(strings.Join(items[:n], ""), ",; \t\r\n") }
	most := 1
	if strings.ContainsAny(items[0], `"(`) { // only a quoted name or a comment has a separator inside it
		most = min(len(items), maxNameItems)
	}
	for n := 1; n <= most; n++ {
		if found, ok := parseList(groupLabel.ReplaceAllString(text(n), "")); ok {
			return found, n
		}
	}
	// Some programs encode the address along with its name.
	typed, err := words.DecodeHeader(text(1))
	if err != nil || typed == "" {
		return nil, 1
	}
	return []string{typed}, 1
}

func parseList(list string) ([]string, bool) {
	parsed, err := addresses.ParseList(list)
	found := make([]string, len(parsed))
	for i, a := range parsed {
		found[i] = a.Address
	}
	return found, err == nil
}
