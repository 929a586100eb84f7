package report_test

import (
	"bytes"
	"maps"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jhillyerd/enmime/v2"

	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/draft"
)

func readBack(t *testing.T, row draft.Row) (*enmime.Envelope, mail.Header) {
	t.Helper()
	var eml bytes.Buffer
	row.Mailbox = ana
	if err := report.WriteEML(&eml, &row); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(eml.Bytes()) {
		if len(line) > 80 || !bytes.HasSuffix(line, []byte("\r\n")) {
			t.Errorf("the line %q is too long, or does not end as mail's do", line)
		}
	}
	message, err := mail.ReadMessage(bytes.NewReader(eml.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	envelope, err := enmime.NewParser(enmime.DisableTextConversion(true), enmime.DisableCharacterDetection(true)).ReadEnvelope(&eml)
	if err != nil {
		t.Fatal(err)
	}
	return envelope, message.Header
}

func TestAMessageIsReadBackTheSame(t *testing.T) {
	for _, content := range []draft.Content{
		{},
		{Subject: "Plain", PlaintextBody: "one\ntwo\r\n.\nFrom here "},
		{Subject: "Grüße, " + strings.Repeat("日本語", 200), HTMLBody: "<p>café</p>"},
		{Subject: strings.Repeat("x", 2000), PlaintextBody: strings.Repeat("é", 5000), HTMLBody: "<b>both</b>"},
	} {
		envelope, header := readBack(t, draft.Row{
			To: []string{`"Roe, Zoë" <zoe@example.org>`, "half-typed", "b@example.org"}, Cc: []string{"Cy <c@example.org>"}, Bcc: []string{"hidden@example.net"},
			Date: "2027-01-02T03:04:05Z", Content: content,
		})
		got := draft.Content{Subject: envelope.GetHeader("Subject"), PlaintextBody: envelope.Text, HTMLBody: envelope.HTML}
		if diff := cmp.Diff(content, got); diff != "" {
			t.Errorf("-written +read:\n%s", diff)
		}
		var recipients []string
		for _, name := range []string{"From", "To", "Cc", "Bcc"} {
			list, err := header.AddressList(name)
			if err != nil {
				t.Fatal(name, err)
			}
			for _, a := range list {
				recipients = append(recipients, name+":"+a.Name+":"+a.Address)
			}
		}
		want := []string{"From::" + ana, "To:Roe, Zoë:zoe@example.org", "To::b@example.org", "Cc:Cy:c@example.org", "Bcc::hidden@example.net"}
		if !slices.Equal(recipients, want) || !strings.Contains(envelope.GetHeader("To"), "half-typed") {
			t.Errorf("got %q from %q", recipients, header)
		}
	}
}

func TestALineBreakAddsNoHeader(t *testing.T) {
	for _, lineBreak := range []string{"\r\n", "\n", "\r", "\r\n\r\n"} {
		added := lineBreak + "Bcc: spy@example.org"
		_, header := readBack(t, draft.Row{
			To:      []string{"a@example.org" + added, `"A` + added + `" <a@example.org>`, "=?utf-8?q?A=0D=0ABcc=3A_x?= <a@example.org>"},
			Content: draft.Content{Subject: "Hello" + added},
		})
		want := []string{"Content-Transfer-Encoding", "Content-Type", "From", "Mime-Version", "Subject", "To", "X-Unsent"}
		got := slices.Sorted(maps.Keys(header))
		if !slices.Equal(got, want) {
			t.Errorf("with %q the headers are %q", lineBreak, got)
		}
	}
}
