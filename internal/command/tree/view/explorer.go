package view

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// A Layout divides the explorer's screen. The pane is beside the tree on a wide
// one, below it on a narrow one, and left out of a tiny one.
type Layout struct {
	Width, Height         int
	BodyHeight            int // between the title and the status
	TreeWidth, TreeHeight int
	PaneWidth, PaneHeight int
}

// NewLayout leaves a line for the title, and two for the status and the keys.
func NewLayout(width, height int) Layout {
	body := max(height-3, 1)
	l := Layout{Width: width, Height: height, BodyHeight: body, TreeWidth: width, TreeHeight: body}
	switch {
	case width >= 110:
		l.PaneWidth, l.PaneHeight = width*2/5, body
		l.TreeWidth -= l.PaneWidth + len(" | ")
	case body >= 8:
		l.PaneWidth, l.PaneHeight = width, (body-1)/2
		l.TreeHeight -= l.PaneHeight + 1
	}
	return l
}

// A Search is the state of the / key.
type Search struct {
	Text    string
	Query   topictree.Query
	Typing  bool
	Problem string // why Text is no filter, although it has a wildcard
	Matches int    // negative while they are being counted
}

// A Screen is all that the explorer shows at a moment.
type Screen struct {
	Layout
	Page               Page
	Title              string
	Totals             topictree.Totals
	Oddities, Failures int
	Rows               []TreeRow
	// Pane has the lines of the pane that are on the screen, or those of another page. Below counts those that follow.
	Pane   []string
	Below  int
	Search Search
	Notice string
	Dialog Dialog
	// UnderWay describes a change that the broker has not confirmed, and Quitting says that mq waits only for that.
	UnderWay string
	Quitting bool
	ToGo     int // the topics that it has yet to clear
}

// Explorer draws a whole screen of mq tree --watch.
func Explorer(o *ui.Output, s Screen) string {
	lines := append(explorerBody(o, s), explorerStatus(o, s))
	dialog := s.Dialog.Lines[max(0, len(s.Dialog.Lines)-len(lines)):]
	copy(lines[len(lines)-len(dialog):], dialog)
	keys := o.Paint(ui.Faint, cmp.Or(s.Dialog.Keys, keyLine(s)))
	return screen.Frame(slices.Concat([]string{explorerTitle(o, s)}, lines, []string{keys}), s.Width, s.Height)
}

func explorerTitle(o *ui.Output, s Screen) string {
	title := o.Paint(ui.Strong, screen.Shorten(s.Title, s.Width/2)) + "  "
	if s.Failures > 0 {
		title += o.Paint(ui.Warning, fmt.Sprintf("%d failed (e)", s.Failures)) + "  "
	}
	return title + o.Paint(ui.Faint, treeSummary(s.Totals, s.Oddities))
}

func explorerBody(o *ui.Output, s Screen) []string {
	pane := slices.Clone(s.Pane)
	if s.Page != TreePage {
		return screen.Resize(pane, s.BodyHeight)
	}
	if s.Below > 0 && len(pane) > 1 {
		pane[len(pane)-1] = o.Paint(ui.Faint, fmt.Sprintf("… %d more lines; J and K scroll, Tab enlarges", s.Below+1))
	}
	pane = screen.Resize(pane, s.PaneHeight)
	tree := screen.Resize(explorerTree(o, s), s.TreeHeight)
	switch {
	case s.TreeWidth < s.Width:
		for i := range tree {
			tree[i] = ui.Pad(tree[i], s.TreeWidth) + o.Paint(ui.Faint, " │ ") + pane[i]
		}
	case s.PaneHeight > 0:
		return slices.Concat(tree, []string{rule(o, "", s.Width)}, pane)
	}
	return tree
}

func explorerTree(o *ui.Output, s Screen) (lines []string) {
	if len(s.Rows) == 0 && s.Totals.Topics > 0 {
		return []string{o.Paint(ui.Faint, "  Nothing matches.")}
	}
	if len(s.Rows) == 0 {
		return []string{o.Paint(ui.Faint, "  Waiting for the first message.")}
	}
	// The columns must not move as rows scroll by.
	const gutter = 2
	columns := newTreeColumns(s.TreeWidth-gutter, max(s.TreeWidth*2/5, 1), topictree.Totals{Messages: s.Totals.Messages, Rate: 1})
	styles := newRowStyles(o)
	for _, row := range s.Rows {
		// These marks also serve where there is no colour.
		cursor, mark := " ", " "
		if row.Selected {
			cursor = o.Paint(ui.Strong, ">")
		}
		if row.Searching && row.Topic != nil {
			mark = o.Paint(ui.Good.Bold(true), "*")
		} else if row.Odd {
			mark = o.Paint(ui.Warning, "!")
		}
		lines = append(lines, cursor+mark+treeLine(columns, styles, row))
	}
	return lines
}

func explorerStatus(o *ui.Output, s Screen) string {
	underWay := ui.Escape(s.UnderWay) + "…"
	if s.ToGo > 0 {
		underWay = fmt.Sprintf("%d to go: %s", s.ToGo, underWay)
	}
	switch {
	case s.Quitting:
		return o.Paint(ui.Warning, "waiting for the broker: "+underWay)
	case s.UnderWay != "":
		return underWay
	case s.Page != TreePage && s.Below > 0:
		return o.Paint(ui.Faint, "… "+ui.Count(s.Below, "more line", "more lines")) + "  " + o.Paint(ui.Warning, ui.Escape(s.Notice))
	case s.Search.Typing || s.Search.Text != "":
		return searchLine(o, s.Search, s.Width) + "  " + o.Paint(ui.Warning, ui.Escape(s.Notice))
	}
	return o.Paint(ui.Warning, ui.Escape(s.Notice))
}

func searchLine(o *ui.Output, search Search, width int) string {
	line := screen.ShortenStart(ui.Escape(search.Text), width/2)
	label := "search: "
	if search.Query.IsFilter() {
		label = "filter: "
	}
	line = o.Paint(ui.Faint, label) + line
	if search.Typing {
		line += "█"
	}
	switch {
	case search.Text == "":
		line += "  " + o.Paint(ui.Faint, "text in a topic or a payload, or a filter such as home/+/temperature")
	case search.Matches == 0 && search.Problem != "":
		line += "  " + o.Paint(ui.Bad, ui.Escape(search.Problem))
	case search.Matches >= 0:
		line += "  " + o.Paint(ui.Good, ui.Count(search.Matches, "match", "matches"))
	}
	return line
}

func keyLine(s Screen) string {
	switch {
	case s.Quitting:
		return "q quits without waiting"
	case s.Page == PanePage && s.Search.Text != "":
		return "q quit  ? keys  Tab back  ↑↓ scroll  n N find in payload  f next plot  r raw"
	case s.Page == PanePage:
		return "q quit  ? keys  Tab back  ↑↓ scroll  f next plot  r raw  p publish  x clear"
	case s.Page != TreePage && s.Below > 0:
		return "↑↓ scroll  any other key goes back"
	case s.Page != TreePage:
		return "any key goes back"
	case s.Search.Typing:
		return "Enter keep these  Esc go back  ↑↓ move  Ctrl-W drop a level"
	case s.Search.Text != "":
		return "q quit  ? keys  n N next match  Esc end  / edit  Tab detail  p publish  x clear"
	}
	return "q quit  ? keys  ←→ fold  - + all  / search  Tab detail  p publish  x clear"
}
