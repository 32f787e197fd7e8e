// Package view draws the topic tree: once for mq tree, and as the screen of --watch.
package view

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/docker/go-units"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
)

// Tree prints the topic tree for people, with a line of totals.
func Tree(o *ui.Output, w *bufio.Writer, tree *topictree.Tree, oddities topictree.Oddities) {
	totals := tree.Totals()
	if totals.Topics == 0 {
		return
	}
	widest := 0
	for row := range tree.Rows("", nil) {
		if widest = max(widest, guideWidth*row.Depth+ansi.StringWidth(levelName(row.Level, o.Width()))); widest > o.Width() {
			break
		}
	}
	columns, inks := newTreeColumns(o.Width(), widest, totals), newTreeInks(o)
	if widest <= columns.name { // so nothing needs cutting
		columns.guides = widest + guideWidth
	}
	for row := range tree.Rows("", nil) {
		w.WriteString(treeLine(columns, inks, TreeRow{Row: row, Odd: oddities.Note(row.Path) != ""}) + "\n")
		if note := oddities.Note(row.Path); note != "" {
			indent := guides(row.Continues, row.Depth+1, columns.guides, "  ", "  ")
			if row.Branch {
				indent = guides(row.Continues, row.Depth+1, columns.guides, "│ ", "│ ")
			}
			for line := range strings.SplitSeq(ansi.Wrap("! "+ui.Escape(note), o.Width()-ansi.StringWidth(indent), ""), "\n") {
				w.WriteString(o.Paint(ui.Faint, indent) + o.Paint(ui.Warning, line) + "\n")
			}
		}
	}
	w.WriteString("\n" + o.Paint(ui.Faint, fit(treeSummary(totals, oddities.Count), o.Width())) + "\n")
}

func treeSummary(totals topictree.Totals, oddities int) string {
	text := ui.Count(totals.Topics, "topic", "topics") + ", " + ui.Count(int(totals.Messages), "message", "messages")
	if totals.Rate > 0 {
		text += ", " + rate(totals.Rate)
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
	// Match is set when the filter matches the row's topic, and Hidden counts the matches in its fold.
	Match  bool
	Hidden int
}

const (
	guideWidth, rateWidth = 2, 7
	leastName             = 8
)

// treeColumns are widths. A rate of zero leaves that column out.
type treeColumns struct{ total, name, guides, count, rate int }

func newTreeColumns(width, widestName int, totals topictree.Totals) treeColumns {
	c := treeColumns{total: width, name: max(min(widestName, width*2/5), min(widestName, width-50), 1), count: len(strconv.FormatInt(totals.Messages, 10))}
	c.guides = c.name - leastName
	if totals.Rate > 0 && width >= 50 {
		c.rate = rateWidth
	}
	return c
}

// guides draws the lines to the left of a row, cut at the left to fit the room.
// The last is one of two, by whether a sibling follows.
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

// An ink is a style worked out once, since lipgloss takes too long over a million rows.
type ink struct{ before, after string }

func newInk(o *ui.Output, style lipgloss.Style) ink {
	before, after, _ := strings.Cut(o.Paint(style, "x"), "x")
	return ink{before, after}
}

func (i ink) on(text string) string {
	if text == "" {
		return ""
	}
	return i.before + text + i.after
}

type treeInks struct{ faint, branch, odd, match, rate, retained, selected ink }

func newTreeInks(o *ui.Output) treeInks {
	return treeInks{newInk(o, ui.Faint), newInk(o, ui.Strong), newInk(o, ui.Warning), newInk(o, ui.Good.Bold(true)), newInk(o, ui.Accent), newInk(o, ui.Shared), newInk(o, ui.Plain.Reverse(true))}
}

func treeLine(c treeColumns, inks treeInks, r TreeRow) string {
	if r.Selected {
		inks = treeInks{selected: inks.selected}
	}
	lead := guides(r.Continues, r.Depth, c.guides, "├ ", "└ ")
	switch {
	case r.Foldable && r.Folded:
		lead += "▸ "
	case r.Foldable && r.Branch:
		lead += "▾ "
	}
	var nameInk ink
	switch {
	case r.Match:
		nameInk = inks.match
	case r.Odd || r.Level == "":
		nameInk = inks.odd
	case r.Branch:
		nameInk = inks.branch
	}
	room := max(c.name-utf8.RuneCountInString(lead), 1)
	name := levelName(r.Level, room)
	line := inks.faint.on(lead) + nameInk.on(name) + strings.Repeat(" ", max(0, room-ansi.StringWidth(name)))

	// A branch that is open and a topic too shows its own figures.
	totals, figures := r.Totals, inks.faint
	if r.Topic != nil && !r.Folded {
		totals, figures = r.Topic.Totals, ink{}
	}
	line += figures.on(fmt.Sprintf("  %*d", c.count, totals.Messages))
	if c.rate > 0 {
		line += " " + inks.rate.on(fmt.Sprintf("%*s", c.rate, rate(totals.Rate)))
	}
	if r.Topic != nil && r.Topic.Retained {
		line += " " + inks.retained.on("R") + " "
	} else {
		line += "   "
	}
	if r.Hidden > 0 {
		line += inks.match.on(ui.Count(r.Hidden, "match", "matches")) + " "
	}
	if r.Topic == nil || r.Folded {
		line += inks.faint.on(ui.Count(r.Topics, "topic", "topics"))
	} else if text, isText := preview(r.Topic, c.total-c.name); isText {
		line += text
	} else {
		line += inks.faint.on(text)
	}
	if line = fit(line, c.total); r.Selected {
		return inks.selected.on(ui.Pad(line, c.total))
	}
	return line
}

// fit cuts a line that is already safe.
func fit(line string, width int) string {
	return ansi.Truncate(strings.TrimRight(line, " "), max(width, 0), "…")
}

// shortenLong is shorten for text that may be megabytes long.
func shortenLong(text string, width int) string {
	if width = max(width, 0); len(text) > 16*width {
		text = text[:16*width] + "…"
	}
	return ui.Shorten(text, width)
}

// levelName makes visible what would not be: an empty level, and spaces at an edge.
func levelName(level string, width int) string {
	switch {
	case level == "":
		level = "(empty)"
	case strings.TrimSpace(level) != level:
		level = `"` + level + `"`
	}
	return shortenLong(level, width)
}

func isBinary(payload string) bool {
	return !utf8.ValidString(payload) || strings.IndexByte(payload, 0) >= 0
}

// preview returns the start of the last payload, or else words about it.
func preview(t *topictree.Topic, width int) (text string, isText bool) {
	switch {
	case t.Omitted:
		return "(" + units.BytesSize(float64(t.Size)) + ", not kept)", false
	case t.Size == 0:
		return "(empty)", false
	case isBinary(t.Payload):
		return fmt.Sprintf("(%s) % .16x", ui.Count(t.Size, "byte", "bytes"), t.Payload), false
	}
	return shortenLong(t.Payload, width), true
}

func rate(perSecond float64) string {
	switch {
	case perSecond == 0:
		return ""
	case perSecond < 0.1:
		return "<0.1/s"
	case perSecond < 9.95:
		return fmt.Sprintf("%.1f/s", perSecond)
	case perSecond < 9999.5:
		return fmt.Sprintf("%.0f/s", perSecond)
	}
	return fmt.Sprintf("%.0fk/s", perSecond/1000)
}

// ListOddities is for an output that has no room for them beside the topics.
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
