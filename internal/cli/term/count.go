package term

import (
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
