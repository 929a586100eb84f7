package gmail

import (
	"bytes"
	"encoding/base64"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // for bodies and subjects that are not UTF-8

	"example.com/draftsnap/internal/draft"
)

// restMessage is a draft's message, in format metadata or raw.
type restMessage struct {
	ID           string   `json:"id"`
	ThreadID     string   `json:"threadId"`
	LabelIDs     []string `json:"labelIds"`
	InternalDate string   `json:"internalDate"` // epoch milliseconds
	Raw          string   `json:"raw"`
	Payload      struct {
		Headers []struct {
			Name  string `json:"name"`
			Value string `json:"value"`
		} `json:"headers"`
	} `json:"payload"`
}

// fill gives row the date, the recipients and, from format raw, the content.
func (m *restMessage) fill(row *draft.Row) error {
	if ms, err := strconv.ParseInt(m.InternalDate, 10, 64); err == nil {
		row.Date = time.UnixMilli(ms).UTC().Format(time.RFC3339)
	}
	if m.Raw == "" {
		for _, h := range m.Payload.Headers {
			addRecipients(row, h.Name, h.Value)
		}
		return nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(m.Raw, "="))
	if err != nil {
		return badReply("a draft is not in base64")
	}
	entity, _ := message.Read(bytes.NewReader(raw)) // with an unknown charset or encoding, the bytes come as they are
	if entity == nil {
		row.PlaintextBody = string(raw) // not even its header can be read
		return nil
	}
	for fields := entity.Header.Fields(); fields.Next(); {
		addRecipients(row, fields.Key(), fields.Value())
	}
	row.Subject, _ = entity.Header.Text("Subject") // likewise
	readBodies(row, entity, 0)
	return nil
}

func addRecipients(row *draft.Row, header, value string) {
	switch strings.ToLower(header) {
	case "to":
		row.To = append(row.To, draft.ParseHeader(value)...)
	case "cc":
		row.Cc = append(row.Cc, draft.ParseHeader(value)...)
	case "bcc":
		row.Bcc = append(row.Bcc, draft.ParseHeader(value)...)
	}
}

const maxNesting = 32

// readBodies collects the text parts that are not attachments. A draft may be
// ill-formed for good, so what can be read of it is kept, and it never fails
// its mailbox.
func readBodies(row *draft.Row, entity *message.Entity, depth int) {
	if disposition, _, _ := entity.Header.ContentDisposition(); disposition == "attachment" || depth > maxNesting {
		return
	}
	if parts := entity.MultipartReader(); parts != nil {
		for part, _ := parts.NextPart(); part != nil; part, _ = parts.NextPart() {
			readBodies(row, part, depth+1)
		}
		return
	}
	switch mediaType, _, _ := entity.Header.ContentType(); mediaType {
	case "text/plain":
		text, _ := io.ReadAll(entity.Body)
		row.PlaintextBody += string(text)
	case "text/html":
		text, _ := io.ReadAll(entity.Body)
		row.HTMLBody += string(text)
	}
}
