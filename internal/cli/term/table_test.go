package term_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/draftsnap/internal/cli/term"
)

func TestACellCannotLeaveItsColumn(t *testing.T) {
	var got strings.Builder
	term.Table(&got, "> ", [][]string{{"a\tb\n", "\x1b[2J"}, {"\xff", "é"}, {"c", ""}})
	if want := "> a\\tb\\n  \\x1b[2J\n> \ufffd       é\n> c\n"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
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
