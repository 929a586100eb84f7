package term_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/draftsnap/internal/cli/term"
)

func TestACellCannotLeaveItsColumn(t *testing.T) {
	var got strings.Builder
	(&term.Output{Writer: &got, Width: 80}).Table("> ", [][]string{{"a\tb\n", "\x1b[2J"}, {"\xff", "é"}, {"c", ""}})
	if want := "> a\\tb\\n  \\x1b[2J\n> \ufffd       é\n> c\n"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}

func TestTextFitsWithoutBreakingAWordOrACommand(t *testing.T) {
	const command = "draftsnap login --client client_secret.json --store 'my. store' --for ana@example.com"
	for name, test := range map[string]struct {
		write func(*term.Output)
		want  string
	}{
		"a fix": {
			func(o *term.Output) { o.Say("fix: ", "Sign in again: "+command+". Then try once more.") },
			"fix: Sign in again:\n     " + command + ".\n     Then try once more.\n",
		},
		"a long last column": {
			func(o *term.Output) {
				o.Table("", [][]string{{"ID", "WHY"}, {"日本", "the token was revoked by its owner last night"}})
			},
			"ID    WHY\n日本  the token was revoked by its owner\n      last night\n",
		},
		"too many columns": {
			func(o *term.Output) {
				o.Table("", [][]string{{"ana@example.com", "r-1234567890123456789", "sent", "to bo"}})
			},
			"ana@example.com  r-1234567890123456789\n    sent  to bo\n",
		},
	} {
		var got strings.Builder
		test.write(&term.Output{Writer: &got, Width: 40})
		if got.String() != test.want {
			t.Errorf("%s: got\n%swant\n%s", name, &got, test.want)
		}
	}
}

func TestJSONKeepsItsMeaning(t *testing.T) {
	const text = "é\x7f\u009b\u202e\u2028"
	line := term.JSON(`"` + text + `"`)
	var got string
	if err := json.Unmarshal([]byte(line), &got); err != nil || got != text || term.Text(line) != line {
		t.Errorf("%s reads as %q, %v", line, got, err)
	}
}
