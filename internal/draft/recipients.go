package draft

import (
	"slices"
	"strings"
	"unicode"
)

// Recipients returns everyone in To, Cc and Bcc once, in lower case and
// without display names. What is not an address stays as it was typed.
func (r *Row) Recipients() []string {
	var all []string
	for _, typed := range slices.Concat(r.To, r.Cc, r.Bcc) {
		found := []string{typed}
		if strings.ContainsAny(typed, ` <(,;:"`) { // parsing is slow, and most need none
			found = ParseHeader(typed)
		}
		for _, recipient := range found {
			all = append(all, strings.ToLower(recipient))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// DomainsOf returns the domains that a recipient may name.
func DomainsOf(recipient string) []string {
	domain := recipient[strings.LastIndexByte(recipient, '@')+1:]
	if end := strings.IndexFunc(domain, notInDomain); end >= 0 {
		domain = domain[:end]
	}
	domain = strings.Trim(domain, ".")
	if strings.Contains(recipient, "@") && strings.Contains(domain, ".") {
		return []string{domain}
	}
	return nil
}

func notInDomain(r rune) bool {
	return !unicode.In(r, unicode.L, unicode.M, unicode.N) && r != '.' && r != '-'
}
