// Package term writes other people's text to a terminal, as text.
package term

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Text makes s one line that cannot command a terminal or reorder what is
// around it: control characters are spelt out, as in \x1b.
func Text(s string) string { return escape(s, "", spell) }

// Lines is Text for a passage: it keeps line breaks and tabs.
func Lines(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t", spell) }

// JSON is Text for a line of JSON, whose meaning it keeps.
func JSON(line string) string {
	return escape(line, "", func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func spell(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func escape(s, keep string, spell func(rune) string) string {
	var out strings.Builder
	out.Grow(len(s))
	for _, r := range s {
		if commands(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func commands(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Is reports whether a person is watching w.
func Is(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
