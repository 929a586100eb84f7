package term

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@.+/:=-]+$`)

// Word makes s one argument of a command that a person will paste into a shell.
func Word(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(Text(s), "'", `'\''`) + "'"
}
