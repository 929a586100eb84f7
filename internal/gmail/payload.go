package gmail

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/draftsnap/internal/draft"
)

// pagePayload is the result of list_drafts.
type pagePayload struct {
	Drafts         []draft.Row `json:"drafts"`
	NextPageToken  *string     `json:"nextPageToken"`
	OmittedContent *struct {
		Counts []struct {
			Reason string `json:"reason"`
			// Count is a number, or a 64-bit one in quotes.
			Count jsontext.Value `json:"omittedCount"`
		} `json:"omittedReasonCounts"`
	} `json:"omittedContent"`
	Unknown jsontext.Value `json:",embed"`
}

var reasonName = regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,63}$`)

// page checks that p is positively a page of drafts. {} is an empty one.
func (p *pagePayload) page() (Page, error) {
	if p.Drafts == nil && p.NextPageToken == nil && p.OmittedContent == nil && len(p.Unknown) > 0 {
		return Page{}, badReply("the reply has none of the keys of a page")
	}
	page := Page{Drafts: p.Drafts}
	for i := range p.Drafts {
		if p.Drafts[i].ID == "" {
			return Page{}, badReply("a draft has no id")
		}
	}
	if p.NextPageToken != nil {
		page.Next = *p.NextPageToken
	}
	if p.OmittedContent == nil {
		return page, nil
	}
	page.Withheld = draft.Withheld{}
	for _, omitted := range p.OmittedContent.Counts {
		if omitted.Count == nil {
			continue // Google leaves out a zero
		}
		count, err := strconv.Atoi(strings.Trim(string(omitted.Count), `"`))
		if err != nil || count < 0 || count > math.MaxInt32 {
			return Page{}, badReply("a count of withheld drafts is not a count")
		}
		// The reason is stored and logged, so it must be a name and not free text.
		if !reasonName.MatchString(omitted.Reason) {
			omitted.Reason = "OMISSION_REASON_UNSPECIFIED"
		}
		if count > 0 {
			page.Withheld[omitted.Reason] += count
		}
	}
	return page, nil
}
