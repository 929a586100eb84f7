package account

import (
	"fmt"
	"regexp"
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

var directoryQuery = regexp.MustCompile(`^[\w.]+\s*(=|:|[<>]=?\s*\d)`)

// ParseUsers reads "all", a Directory query, or a list of addresses.
func ParseUsers(s string) (Users, error) {
	s = strings.TrimSpace(s)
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

// ParseAddresses reads a list of addresses, as typed or as pasted from a mail
// client, and returns them in lower case.
func ParseAddresses(list string) ([]string, error) {
	var mailboxes []string
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		mailbox, err := address.Parse(item)
		if err != nil {
			return nil, err
		}
		mailboxes = append(mailboxes, mailbox)
	}
	return mailboxes, nil
}
