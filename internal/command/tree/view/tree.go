// Package view draws the topic tree: once for mq tree, and as the screen of --watch.
package view

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// Tree prints the topic tree for people, with a line of totals.
func Tree(o *ui.Output, w *bufio.Writer, tree *topictree.Tree, oddities topictree.Oddities) {
	totals := tree.Totals()
	if totals.Topics == 0 {
		return
	}
	widest := 0
	for row := range tree.Outline().Rows("", nil) {
		widest = max(widest, guideWidth*row.Depth+ansi.StringWidth(levelName(row.Level, o.Width())))
		if widest > o.Width() {
			break
		}
	}
	columns := newTreeColumns(o.Width(), widest, totals)
	styles := newRowStyles(o)
	if widest <= columns.name { // Every name fits, so the guides need no cutting.
		columns.guides = widest + guideWidth
	}
	for row := range tree.Outline().Rows("", nil) {
		note := oddities.Note(row.Path)
		w.WriteString(treeLine(columns, styles, TreeRow{Row: row, Odd: note != ""}) + "\n")
		if note != "" {
			writeNote(o, w, columns, row, note)
		}
	}
	w.WriteString("\n" + o.Paint(ui.Faint, screen.Fit(treeSummary(totals, oddities.Count), o.Width())) + "\n")
}

// writeNote writes what is odd about a row on the lines below it, with the guides carried on.
func writeNote(o *ui.Output, w *bufio.Writer, columns treeColumns, row topictree.Row, note string) {
	last := "  "
	if row.Branch {
		last = "│ "
	}
	indent := guides(row.Continues, row.Depth+1, columns.guides, last, last)
	for line := range strings.SplitSeq(ansi.Wrap("! "+ui.Escape(note), o.Width()-ansi.StringWidth(indent), ""), "\n") {
		w.WriteString(o.Paint(ui.Faint, indent) + o.Paint(ui.Warning, line) + "\n")
	}
}

func treeSummary(totals topictree.Totals, oddities int) string {
	text := ui.Count(totals.Topics, "topic", "topics") + ", " + ui.Count(int(totals.Messages), "message", "messages")
	if totals.Rate > 0 {
		text += ", " + screen.Rate(totals.Rate)
	}
	if oddities > 0 {
		text += ", " + ui.Count(oddities, "oddity", "oddities")
	}
	return text
}

// A TreeRow is a row, with what the explorer knows of it.
type TreeRow struct {
	topictree.Row
	Foldable, Selected, Odd bool
	// Searching is set when the rows are those of a search, and so every topic is a match.
	Searching bool
}

const (
	guideWidth, rateWidth = 2, 7
	minNameWidth          = 8
)

// treeColumns are widths. A rate of zero leaves that column out.
type treeColumns struct{ total, name, guides, count, rate int }

func newTreeColumns(width, widestName int, totals topictree.Totals) treeColumns {
	c := treeColumns{
		total: width,
		name:  max(min(widestName, width*2/5), min(widestName, width-50), 1),
		count: len(strconv.FormatInt(totals.Messages, 10)),
	}
	c.guides = c.name - minNameWidth
	if totals.Rate > 0 && width >= 50 {
		c.rate = rateWidth
	}
	return c
}

// guides draws the lines to the left of a row, cut at the left to fit the room.
// The row's own guide is middle if a sibling follows it, and else last.
func guides(continues uint32, depth, room int, middle, last string) string {
	var b strings.Builder
	first := max(1, depth+1-max(room, guideWidth)/guideWidth)
	for d := first; d <= depth; d++ {
		switch goesOn := continues&(1<<d) != 0; {
		case d == first && first > 1:
			b.WriteString("… ")
		case d == depth && goesOn:
			b.WriteString(middle)
		case d == depth:
			b.WriteString(last)
		case goesOn:
			b.WriteString("│ ")
		default:
			b.WriteString("  ")
		}
	}
	return b.String()
}

type rowStyles struct{ faint, branch, odd, match, rate, retained, selected screen.Pen }

func newRowStyles(o *ui.Output) rowStyles {
	return rowStyles{
		faint:    screen.NewPen(o, ui.Faint),
		branch:   screen.NewPen(o, ui.Strong),
		odd:      screen.NewPen(o, ui.Warning),
		match:    screen.NewPen(o, ui.Good.Bold(true)),
		rate:     screen.NewPen(o, ui.Accent),
		retained: screen.NewPen(o, ui.Shared),
		selected: screen.NewPen(o, ui.Plain.Reverse(true)),
	}
}

// treeLine draws one row: its guides, name, count, rate, retained mark and payload.
func treeLine(c treeColumns, styles rowStyles, r TreeRow) string {
	if r.Selected {
		styles = rowStyles{selected: styles.selected}
	}
	lead := guides(r.Continues, r.Depth, c.guides, "├ ", "└ ")
	switch {
	case r.Foldable && r.Folded:
		lead += "▸ "
	case r.Foldable && r.Branch:
		lead += "▾ "
	}
	var nameStyle screen.Pen
	switch {
	case r.Searching && r.Topic != nil:
		nameStyle = styles.match
	case r.Odd || r.Level == "":
		nameStyle = styles.odd
	case r.Branch:
		nameStyle = styles.branch
	}
	room := max(c.name-utf8.RuneCountInString(lead), 1)
	name := levelName(r.Level, room)
	line := styles.faint.Paint(lead) + nameStyle.Paint(name) + strings.Repeat(" ", max(0, room-ansi.StringWidth(name)))

	// A branch that is open and a topic too shows its own figures.
	totals, figures := r.Totals, styles.faint
	if r.Topic != nil && !r.Folded {
		totals, figures = r.Topic.Totals, screen.Pen{}
	}
	line += figures.Paint(fmt.Sprintf("  %*d", c.count, totals.Messages))
	if c.rate > 0 {
		line += " " + styles.rate.Paint(fmt.Sprintf("%*s", c.rate, screen.Rate(totals.Rate)))
	}
	if r.Topic != nil && r.Topic.Retained {
		line += " " + styles.retained.Paint("R") + " "
	} else {
		line += "   "
	}
	line = screen.Fit(line+rowContent(styles, r, c.total-c.name), c.total)
	if r.Selected {
		return styles.selected.Paint(ui.Pad(line, c.total))
	}
	return line
}

// rowContent is the end of a row: the last payload, or what a branch holds.
func rowContent(styles rowStyles, r TreeRow, width int) string {
	below := ui.Count(r.Topics, "topic", "topics")
	if r.Searching {
		below = ui.Count(r.Topics, "match", "matches")
	}
	t := r.Topic
	if t == nil {
		return styles.faint.Paint(below)
	}
	var remarks string
	if r.Folded {
		remarks = styles.faint.Paint(below) + "  "
	}
	if t.Superseded {
		remarks += styles.odd.Paint("(no longer matches)") + " "
	}
	if t.Decoding.Error != "" {
		remarks += styles.odd.Paint("(not decoded)") + " "
	}
	if t.Omitted {
		return remarks + styles.faint.Paint(notKept(t))
	}
	content := t.Content()
	text, isText := preview(content, len(content), width)
	if !isText {
		text = styles.faint.Paint(text)
	}
	return remarks + text
}

// ListOddities prints the first oddities as hints, for an output that has no room for them beside the topics.
func ListOddities(o *ui.Output, oddities topictree.Oddities) {
	const most = 20
	paths := oddities.Paths()
	for _, path := range paths[:min(len(paths), most)] {
		o.Hint("%.200q: %s", path, oddities.Note(path))
	}
	if len(paths) > most {
		o.Hint("there are %d oddities in all; 'mq tree --watch' steps through them", oddities.Count)
	}
}
