package draft

import (
	"fmt"
	"slices"
	"strings"
)

// OutsideTerm is the term of a watch that stands for every domain that is not internal.
const OutsideTerm = "outside"

// Watch is the terms to look for among recipients: domains, and OutsideTerm.
type Watch []string

// ParseWatch reads a list of terms.
func ParseWatch(list string) (Watch, error) {
	var watch Watch
	for item := range listItems(list) {
		if strings.EqualFold(item, OutsideTerm) {
			watch = append(watch, OutsideTerm)
			continue
		}
		domain, err := ParseDomain(item)
		if err != nil {
			return nil, fmt.Errorf("%w, nor the word %s", err, OutsideTerm)
		}
		watch = append(watch, domain)
	}
	slices.Sort(watch)
	return slices.Compact(watch), nil
}

// Matches returns the terms that a draft has now, and did not have before the change.
func (w Watch) Matches(c *Change, internal Domains) []string {
	var terms []string
	for _, term := range w {
		if c.Kind != Gone && matches(term, c.Draft, internal) && !matches(term, c.Before, internal) {
			terms = append(terms, term)
		}
	}
	return terms
}

func matches(term string, row *Row, internal Domains) bool {
	switch {
	case row == nil:
		return false
	case term == OutsideTerm:
		return len(row.Outside(internal)) > 0
	}
	return slices.ContainsFunc(row.Domains(), Domains{term}.Has)
}
