package draft

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Domains is a set of domains. Each includes its subdomains.
type Domains []string

// publicDomains give an address to anyone, so sharing one makes nobody a colleague.
var publicDomains = []string{
	"gmail.com", "googlemail.com", "outlook.com", "hotmail.com", "live.com", "yahoo.com", "aol.com",
	"icloud.com", "me.com", "proton.me", "protonmail.com", "gmx.com", "gmx.de", "mail.com", "qq.com",
}

// ParseDomain returns s in lower case, if it is a domain with or without an @ before it.
func ParseDomain(s string) (string, error) {
	domain := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "@")
	if !slices.Equal(DomainsOf("@"+domain), []string{domain}) {
		return "", fmt.Errorf("%.80q is not a domain such as example.com", s)
	}
	return domain, nil
}

// ParseDomains reads a list of domains.
func ParseDomains(list string) (Domains, error) {
	var domains Domains
	for item := range listItems(list) {
		domain, err := ParseDomain(item)
		if err != nil {
			return nil, err
		}
		domains = append(domains, domain)
	}
	slices.Sort(domains)
	return slices.Compact(domains), nil
}

// listItems splits a setting at commas, semicolons and white space.
func listItems(list string) iter.Seq[string] {
	return strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// OwnDomains returns the mailboxes' domains, except public ones. They are the
// internal domains unless the operator names those.
func OwnDomains(mailboxes iter.Seq[string]) Domains {
	own := map[string]bool{}
	for mailbox := range mailboxes {
		for _, domain := range DomainsOf(mailbox) {
			if !slices.Contains(publicDomains, domain) {
				own[domain] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(own))
}

// Has reports whether domain is one of d, or a subdomain of one.
func (d Domains) Has(domain string) bool {
	for domain != "" {
		if slices.Contains(d, domain) {
			return true
		}
		_, domain, _ = strings.Cut(domain, ".")
	}
	return false
}

// Domains returns every domain that the draft's recipients may name, sorted.
// The mailbox's own address does not count.
func (r *Row) Domains() []string {
	var domains []string
	for _, recipient := range slices.Concat(r.To, r.Cc, r.Bcc) {
		address := addressOf(recipient)
		if address != r.Mailbox {
			domains = append(domains, DomainsOf(address)...)
		}
	}
	slices.Sort(domains)
	return slices.Compact(domains)
}

// Outside returns those of the draft's domains that are not internal.
func (r *Row) Outside(internal Domains) []string {
	return slices.DeleteFunc(r.Domains(), internal.Has)
}
