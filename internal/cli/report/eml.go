package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/draft"
)

const (
	// base64Line is the longest that RFC 2045 allows.
	base64Line = 76
	// wordBytes keeps an encoded word, after a header's name, within RFC 2047's line.
	wordBytes = 36
	// headerFold goes on with a header in the next line.
	headerFold = "\r\n "
)

// plainText needs no encoding in a header: it is short and printable, and has
// no space that a parser would drop and nothing like an encoded word.
var plainText = regexp.MustCompile(`^[!-<>-~]([ -<>-~]{0,66}[!-<>-~])?$`)

// WriteEML writes a draft as a message that a mail program opens. The mail
// libraries write one to be sent: they drop Bcc, or refuse a half-typed draft.
func WriteEML(w io.Writer, row *draft.Row) error {
	var m bytes.Buffer
	header := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&m, "%s: %s\r\n", name, value)
		}
	}
	header("From", addressList([]string{row.Mailbox}))
	header("To", addressList(row.To))
	header("Cc", addressList(row.Cc))
	header("Bcc", addressList(row.Bcc))
	header("Subject", headerText(row.Subject))
	if date, ok := draft.ParseDate(row.Date); ok {
		header("Date", date.Format(time.RFC1123Z))
	}
	header("X-Unsent", "1") // Outlook and Thunderbird then open it for editing
	header("MIME-Version", "1.0")

	type body struct{ contentType, text string }
	plain := body{"text/plain; charset=utf-8", row.PlaintextBody}
	html := body{"text/html; charset=utf-8", row.HTMLBody}
	if plain.text == "" || html.text == "" {
		only := plain
		if html.text != "" {
			only = html
		}
		header("Content-Type", only.contentType)
		header("Content-Transfer-Encoding", "base64")
		m.WriteString("\r\n" + base64Lines(only.text))
		_, err := m.WriteTo(w)
		return err
	}
	parts := multipart.NewWriter(&m)
	header("Content-Type", "multipart/alternative;"+headerFold+"boundary="+parts.Boundary())
	m.WriteString("\r\n")
	for _, b := range []body{plain, html} {
		part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {b.contentType}, "Content-Transfer-Encoding": {"base64"}})
		if err != nil {
			return err
		}
		fmt.Fprint(part, base64Lines(b.text))
	}
	if err := parts.Close(); err != nil {
		return err
	}
	_, err := m.WriteTo(w)
	return err
}

// addressList writes a recipient that is no address as a group with no
// members. That keeps what was typed, and the others stay readable.
func addressList(recipients []string) string {
	var list []string
	for _, typed := range recipients {
		address, err := mail.ParseAddress(typed)
		switch {
		case err == nil:
			list = append(list, address.String())
		case strings.TrimSpace(typed) != "":
			list = append(list, encodedWords(typed)+" :;")
		}
	}
	return strings.Join(list, ","+headerFold)
}

func headerText(text string) string {
	if text == "" || plainText.MatchString(text) {
		return text
	}
	return encodedWords(text)
}

// encodedWords differs from package mime's in that it encodes any text, and folds it.
func encodedWords(text string) string {
	var words []string
	var word []byte
	flush := func() {
		words = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString(word)+"?=")
		word = nil
	}
	for _, r := range text {
		if len(word) >= wordBytes {
			flush()
		}
		word = append(word, string(r)...)
	}
	flush()
	return strings.Join(words, headerFold)
}

// base64Lines keeps a body byte for byte, which quoted-printable would not.
func base64Lines(text string) string {
	var lines strings.Builder
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(text)), base64Line) {
		lines.Write(line)
		lines.WriteString("\r\n")
	}
	return lines.String()
}
