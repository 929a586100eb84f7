package term

import (
	"strings"

	"github.com/rivo/uniseg"
)

const (
	gutter = "  "
	// narrowestColumn is the least room in which text is worth wrapping.
	narrowestColumn = 14
)

// Table writes rows in aligned columns, each line after indent. Every cell goes
// through Text. A last column that is too wide is wrapped. If there is no room
// for that, the columns that do not fit go on a line beneath their row.
func (o *Output) Table(indent string, rows [][]string) {
	var widths []int
	escaped := make([][]string, len(rows))
	for i, row := range rows {
		for j, cell := range row {
			if j == len(widths) {
				widths = append(widths, 0)
			}
			cell = Text(cell)
			escaped[i] = append(escaped[i], cell)
			widths[j] = max(widths[j], uniseg.StringWidth(cell))
		}
	}
	if len(widths) > 0 {
		widths[len(widths)-1] = wrappedWidth(escaped, len(widths)-1)
	}
	fitting := o.fittingColumns(len(indent), widths)
	for _, row := range escaped {
		n := min(fitting, len(row))
		var start strings.Builder
		for j, cell := range row[:n-1] {
			start.WriteString(cell + strings.Repeat(" ", widths[j]-uniseg.StringWidth(cell)) + gutter)
		}
		o.paragraph(indent+start.String(), row[n-1])
		rest := strings.TrimSpace(strings.Join(row[n:], gutter))
		if rest != "" {
			o.paragraph(indent+gutter+gutter, rest)
		}
	}
}

// wrappedWidth returns the least room in which a column can be wrapped.
func wrappedWidth(rows [][]string, column int) (width int) {
	for _, row := range rows {
		if column >= len(row) {
			continue
		}
		width = max(width, min(uniseg.StringWidth(row[column]), narrowestColumn))
		for word := range strings.FieldsSeq(row[column]) {
			width = max(width, uniseg.StringWidth(word))
		}
	}
	return width
}

// fittingColumns returns how many columns go on a row's first line.
func (o *Output) fittingColumns(used int, widths []int) int {
	for i, width := range widths {
		if used+width > o.Width {
			return max(i, 1)
		}
		used += width + len(gutter)
	}
	return len(widths)
}
