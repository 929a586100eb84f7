package account

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/draftsnap/internal/address"
)

// Users says which mailboxes delegation reads. The zero value is nobody.
type Users struct {
	// Directory is set when the users are those who match Query, or all users.
	Directory bool
	Query     string
	Typed     []string
}

var directoryQuery = regexp.MustCompile(`^[\w.]+\s*(=|:|[<>]=?\s*\d[^@]*$)`)

// ParseUsers reads "all", a Directory query, or a list of addresses.
func ParseUsers(s string) (Users, error) {
	s = strings.TrimSpace(strings.TrimPrefix(s, byteOrderMark))
	if strings.EqualFold(s, "all") {
		return Users{Directory: true}, nil
	}
	if directoryQuery.MatchString(s) {
		return Users{Directory: true, Query: s}, nil
	}
	typed, err := ParseAddresses(s)
	if err == nil {
		return Users{Typed: typed}, nil
	}
	return Users{}, fmt.Errorf("%w; give all, a Directory query such as orgUnitPath=/Sales, or a list of addresses", err)
}

const byteOrderMark = "\ufeff"

// An address in angle brackets, with the name before it. A name without quotes
// holds no @ and no separator, so that it cannot hide an item. Outlook separates
// by semicolons, and leaves a comma in a name unquoted.
var (
	named        = regexp.MustCompile(`(?:^|[\s,;])(?:"(?:[^"\\]|\\.)*"|[^@<>"\r\n;,])*<([^<>]*)>`)
	namedOutlook = regexp.MustCompile(`(?:^|[\s,;])(?:"(?:[^"\\]|\\.)*"|[^@<>"\r\n;])*<([^<>]*)>`)
)

// ParseAddresses reads a list of addresses, as typed or as pasted from a mail
// client or a spreadsheet. It returns each once, in lower case and sorted.
func ParseAddresses(list string) ([]string, error) {
	names := named
	if strings.Contains(list, ";") {
		names = namedOutlook
	}
	list = names.ReplaceAllString(strings.TrimPrefix(list, byteOrderMark), " $1 ")
	var mailboxes []string
	for item := range strings.FieldsFuncSeq(list, isSeparator) {
		mailbox, err := address.Parse(item)
		if err != nil {
			return nil, err
		}
		mailboxes = append(mailboxes, mailbox)
	}
	slices.Sort(mailboxes)
	return slices.Compact(mailboxes), nil
}

func isSeparator(r rune) bool { return strings.ContainsRune(`,;"，；、`, r) || unicode.IsSpace(r) }
