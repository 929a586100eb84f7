package gmail

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/draftsnap/internal/draft"
)

// mcpDraft is a draft as the MCP tools give it.
type mcpDraft struct {
	ID            string   `json:"id"`
	ThreadID      string   `json:"threadId"`
	MessageID     string   `json:"messageId"`
	LabelIDs      []string `json:"labelIds"`
	To            []string `json:"toRecipients"`
	Cc            []string `json:"ccRecipients"`
	Bcc           []string `json:"bccRecipients"`
	Date          string   `json:"date"`
	Subject       string   `json:"subject"`
	PlaintextBody string   `json:"plaintextBody"`
	HTMLBody      string   `json:"htmlBody"`
}

func (d *mcpDraft) row() draft.Row {
	return draft.Row{
		ID: d.ID, ThreadID: d.ThreadID, MessageID: d.MessageID, To: d.To, Cc: d.Cc, Bcc: d.Bcc, Date: d.Date,
		Content: draft.Content{Subject: d.Subject, PlaintextBody: d.PlaintextBody, HTMLBody: d.HTMLBody},
	}
}

// pagePayload is the result of list_drafts.
type pagePayload struct {
	Drafts         []mcpDraft `json:"drafts"`
	NextPageToken  *string    `json:"nextPageToken"`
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
	page := Page{Drafts: make([]draft.Row, len(p.Drafts))}
	for i := range p.Drafts {
		if p.Drafts[i].ID == "" {
			return Page{}, badReply("a draft has no id")
		}
		page.Drafts[i] = p.Drafts[i].row()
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
