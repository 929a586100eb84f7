package term

import (
	"strings"

	"github.com/rivo/uniseg"
)

const (
	gutter = "  "
	// narrowestColumn is the least room in which text is worth wrapping.
	narrowestColumn = 24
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
	fitting := o.fittingColumns(len(indent), widths)
	for _, row := range escaped {
		n := min(fitting, len(row))
		line := indent
		for j, cell := range row[:n-1] {
			line += cell + strings.Repeat(" ", widths[j]-uniseg.StringWidth(cell)) + gutter
		}
		o.paragraph(line, row[n-1])
		rest := strings.TrimSpace(strings.Join(row[n:], gutter))
		if rest != "" {
			o.paragraph(indent+gutter+gutter, rest)
		}
	}
}

// fittingColumns returns how many columns go on a row's first line.
func (o *Output) fittingColumns(used int, widths []int) int {
	for i, width := range widths {
		if i == len(widths)-1 {
			width = min(width, narrowestColumn)
		}
		if used+width > o.Width {
			return max(i, 1)
		}
		used += width + len(gutter)
	}
	return len(widths)
}
