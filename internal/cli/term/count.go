package term

import (
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Number returns n with its thousands marked, as in "1,200".
func Number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Count returns a number with its noun, as in "1 mailbox" or "1,200 mailboxes".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Number(n) + " " + many
}

// Clip shortens s to at most n characters, the last of which is then an ellipsis.
func Clip(s string, n int) string {
	runes := []rune(s)
	if len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return s
}

// Some lists the first n names, and counts the rest.
func Some(names []string, n int) string {
	if len(names) <= n {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:n], ", ") + " and " + Number(len(names)-n) + " more"
}
