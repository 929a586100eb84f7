package fault

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// The page is the only list of codes that users have, so it must not drift.
func TestEveryCodeIsDocumentedWithItsFix(t *testing.T) {
	page, err := os.ReadFile("../../docs/errors.md")
	if err != nil {
		t.Fatal(err)
	}
	for code, p := range policies {
		_, row, found := strings.Cut(string(page), "\n| `"+string(code)+"` |")
		row, _, _ = strings.Cut(row, "\n")
		if retry := "| " + []string{"never", "later", "now"}[p.retry]; !found || !strings.Contains(row, retry) || p.fix == "" {
			t.Errorf("%s needs a fix, and a row that says %q", code, retry)
		}
	}
}

func TestFixNeverPutsAnAddressIntoAShellUnquoted(t *testing.T) {
	if fix := Explain(New(TokenRevoked, "gone"), "a`id`$x@example.com", "").Fix; strings.ContainsAny(fix, "`$") {
		t.Error(fix)
	}
}

func FuzzQuote(f *testing.F) {
	f.Add("Bad\x1b[2J token\n", " for ana@example.com")
	f.Fuzz(func(t *testing.T, before, after string) {
		got := Quote(before+" ya29.a0-SECRET \x00own-SECRET"+after, "own-SECRET")
		if strings.Contains(got, "SECRET") && !strings.Contains(before+after, "SECRET") ||
			strings.ContainsFunc(got, unicode.IsControl) || !utf8.ValidString(got) || utf8.RuneCountInString(got) > maxQuote+1 {
			t.Errorf("got %q", got)
		}
	})
}

func TestDelegatedMailboxIsNeverToldToSignIn(t *testing.T) {
	// These arise only from a stored token, or from having no mailbox at all.
	notDelegated := []Code{NoMailboxes, SecretInvalid, WrongAccount}
	for code := range policies {
		fix := Explain(New(code, "failed").ForDelegated(), "ana@example.com", "").Fix
		if fix == "" || strings.Contains(fix, "draftsnap login") && !slices.Contains(notDelegated, code) {
			t.Errorf("%s: %s", code, fix)
		}
	}
}

func TestExplain(t *testing.T) {
	wrapped := fmt.Errorf("wrapped: %w", New(Unavailable, "down").WithFix("Run: {login}"))
	want := Failure{Unavailable, "down", "Run: draftsnap login --client client_secret.json --project p --for a@b.test", true}
	if got := Explain(wrapped, "a@b.test", " --project p"); got != want {
		t.Errorf("got %+v", got)
	}
	if got := Explain(errors.New("unclassified"), "", ""); got.Code != Internal {
		t.Errorf("got %+v", got)
	}
}
