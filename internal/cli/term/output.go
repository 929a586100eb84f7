package term

import (
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Output lays text out for one width. It breaks lines only between words.
type Output struct {
	io.Writer
	Width int
}

// NewOutput writes to w at its own width.
func NewOutput(w io.Writer) *Output { return &Output{Writer: w, Width: Width(w)} }

// Width returns $COLUMNS, or else the width of w's terminal. A file or a pipe
// has no limit, so that programs get whole lines.
func Width(w io.Writer) int {
	width, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	f, isFile := w.(*os.File)
	if width <= 0 && isFile {
		width, _, _ = term.GetSize(int(f.Fd()))
	}
	if width <= 0 {
		return math.MaxInt32
	}
	return width
}

// Say writes a paragraph after a label, or an indent, and lines the rest of it
// up beneath its start. The text goes through Text.
func (o *Output) Say(label, text string) { o.paragraph(label, Text(text)) }

func (o *Output) paragraph(label, text string) {
	indent := strings.Repeat(" ", uniseg.StringWidth(label))
	for _, line := range wrap(text, o.Width-len(indent)) {
		fmt.Fprintln(o, strings.TrimRight(label+line, " "))
		label = indent
	}
}

// unbroken matches what stays on one line, with the spaces after it: a command
// with options up to the end of its clause, so that it can be pasted; a number
// with its noun; or else a word.
var unbroken = regexp.MustCompile(`(?:` + commandStart + `(?:'[^']*'|.)*?(?:[.,;] |$)|\d[\d,]* [a-z]+[.,;]?(?: |$)|[^ ]+) *`)

const commandStart = `(?:draftsnap [a-z]+ (?:[^ ]+ )?--|draftsnap help |gcloud |curl -|\./deploy\.sh -)`

func wrap(text string, width int) []string {
	if len(text) <= width {
		return []string{text}
	}
	var lines []string
	line := ""
	for _, word := range unbroken.FindAllString(text, -1) {
		if line != "" && uniseg.StringWidth(strings.TrimRight(line+word, " ")) > width {
			lines = append(lines, line)
			line = ""
		}
		line += word
	}
	return append(lines, line)
}
