package admin

import (
	"bufio"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// A column draws one field of each Row.
type column[Row any] struct {
	title string
	// text is the whole field, not yet escaped. A column that is empty in every row is left out.
	text func(Row) string
	// least is the width that the column may be cut to, or zero if it is never cut.
	least int
	// shorten, if set, fits a field that is too wide, in place of cutting out its middle.
	shorten func(row Row, width int) string
	pen     func(Row) screen.Pen // nil for plain text
	// dropOrder, from 1, says which columns give way first when there is no room. Zero never does.
	dropOrder  int
	alignRight bool

	natural, width int
}

const columnGap = "  "

// writeTable fits the rows to the output's width, one line each.
func writeTable[Row any](stdout *ui.Output, columns []*column[Row], rows []Row) error {
	columns = layOut(measure(columns, rows, stdout.Width()), stdout.Width())
	out := bufio.NewWriterSize(stdout, 64<<10)
	tooWide := totalWidth(columns) > stdout.Width()
	cells := make([]string, len(columns))
	writeCells := func() {
		line := strings.TrimRight(strings.Join(cells, columnGap), " ")
		if tooWide {
			line = screen.Fit(line, stdout.Width())
		}
		out.WriteString(line + "\n")
	}
	faint := screen.NewPen(stdout, ui.Faint)
	for i, c := range columns {
		cells[i] = c.pad(c.title, faint)
	}
	writeCells()
	for _, row := range rows {
		for i, c := range columns {
			cells[i] = c.draw(row)
		}
		writeCells()
	}
	return ui.Flush(out)
}

func measure[Row any](columns []*column[Row], rows []Row, limit int) []*column[Row] {
	return slices.DeleteFunc(columns, func(c *column[Row]) bool {
		for i := 0; i < len(rows) && c.natural < limit; i++ {
			c.natural = max(c.natural, ansi.StringWidth(ui.Escape(c.text(rows[i]))))
		}
		isEmpty := c.natural == 0
		c.natural = max(c.natural, len(c.title))
		return isEmpty
	})
}

// layOut drops columns until the rest fit at their least, and then shares out what is spare.
func layOut[Row any](columns []*column[Row], width int) []*column[Row] {
	for _, c := range columns {
		c.width = c.natural
		if c.least > 0 {
			c.width = min(c.natural, c.least)
		}
	}
	for order, last := 1, len(columns); order <= last && totalWidth(columns) > width; order++ {
		columns = slices.DeleteFunc(columns, func(c *column[Row]) bool { return c.dropOrder == order })
	}
	for range width {
		for _, c := range columns {
			if c.width < c.natural && totalWidth(columns) < width {
				c.width++
			}
		}
	}
	return columns
}

func totalWidth[Row any](columns []*column[Row]) int {
	total := len(columnGap) * (len(columns) - 1)
	for _, c := range columns {
		total += c.width
	}
	return total
}

func (c *column[Row]) draw(row Row) string {
	var pen screen.Pen
	if c.pen != nil {
		pen = c.pen(row)
	}
	if c.shorten != nil {
		return c.pad(c.shorten(row, c.width), pen)
	}
	return c.pad(screen.ShortenMiddle(c.text(row), c.width), pen)
}

func (c *column[Row]) pad(text string, pen screen.Pen) string {
	spaces := strings.Repeat(" ", max(0, c.width-ansi.StringWidth(text)))
	if c.alignRight {
		return spaces + pen.Paint(text)
	}
	return pen.Paint(text) + spaces
}
