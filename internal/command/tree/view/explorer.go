package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
)

// A Layout divides the explorer's screen. The pane is beside the tree on a wide
// one, below it on a narrow one, and left out of a tiny one.
type Layout struct {
	Width, Height         int
	TreeWidth, TreeHeight int
	PaneWidth, PaneHeight int
}

// ColorProfile returns the profile to give Bubble Tea, so that it does not probe for one.
// What [ui.Output] draws has the right colours already.
func ColorProfile() colorprofile.Profile { return colorprofile.ANSI }

// NewLayout leaves a line for the title, and two for the status and the keys.
func NewLayout(width, height int) Layout {
	body := max(height-3, 1)
	l := Layout{Width: width, Height: height, TreeWidth: width, TreeHeight: body}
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

// A Search is the state of the explorer's filter.
type Search struct {
	Text    string
	Typing  bool
	Problem string // why Text is no filter
	Matches int    // negative while they are being counted
}

// A Screen is all that the explorer shows at a moment.
type Screen struct {
	Layout
	Title    string
	Totals   topictree.Totals
	Oddities int
	Rows     []TreeRow
	Pane     []string // from [Pane]
	Scroll   int      // how many lines of Pane are above the screen
	Search   Search
	Notice   string
	Help     bool
}

var explorerKeys = [...][2]string{
	{"↑ ↓, k j", "move; also PgUp, PgDn, Home and End"},
	{"← →, h l", "fold and unfold, or go out and in"},
	{"Enter, Space", "fold or unfold"},
	{"- +", "fold all, unfold all"},
	{"/", "highlight what a topic filter matches; Esc clears it"},
	{"n N", "go to the next match, or the one before"},
	{"!", "go to the next oddity"},
	{"J K", "scroll the pane"},
	{"y", "copy the topic, if the terminal allows it"},
	{"q, Ctrl-C", "quit"},
	{"R", "marks a retained topic"},
}

// Explorer draws a whole screen of mq tree --watch.
func Explorer(o *ui.Output, s Screen) string {
	tree := explorerTree(o, s)
	pane := slices.Clone(s.Pane[min(s.Scroll, len(s.Pane)):])
	if more := len(pane) - s.PaneHeight; more > 0 && s.PaneHeight > 1 {
		pane[s.PaneHeight-1] = o.Paint(ui.Faint, fmt.Sprintf("… %d more lines; J and K scroll", more+1))
	}
	tree = resize(tree, s.TreeHeight)
	pane = resize(pane, s.PaneHeight)
	body := tree
	switch {
	case s.Help:
		body = nil
		for _, key := range explorerKeys {
			body = append(body, "  "+o.Paint(ui.Accent, ui.Pad(key[0], 14))+key[1])
		}
		body = resize(body, max(s.Height-3, 1))
	case s.TreeWidth < s.Width:
		for i := range body {
			body[i] = ui.Pad(tree[i], s.TreeWidth) + o.Paint(ui.Faint, " │ ") + pane[i]
		}
	case s.PaneHeight > 0:
		body = slices.Concat(tree, []string{o.Paint(ui.Faint, strings.Repeat("─", s.Width))}, pane)
	}
	title := o.Paint(ui.Strong, shortenLong(s.Title, s.Width/2)) + "  " + o.Paint(ui.Faint, treeSummary(s.Totals, s.Oddities))
	lines := resize(slices.Concat([]string{title}, body, []string{explorerStatus(o, s), o.Paint(ui.Faint, keyLine(s))}), s.Height)
	for i, line := range lines {
		lines[i] = fit(line, s.Width)
	}
	return strings.Join(lines, "\n")
}

// resize cuts or pads lines to exactly n.
func resize(lines []string, n int) []string {
	return append(lines, make([]string, max(0, n-len(lines)))...)[:n]
}

func explorerTree(o *ui.Output, s Screen) (lines []string) {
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
		if row.Match {
			mark = o.Paint(ui.Good.Bold(true), "*")
		} else if row.Odd {
			mark = o.Paint(ui.Warning, "!")
		}
		lines = append(lines, cursor+mark+treeLine(columns, styles, row))
	}
	return lines
}

func explorerStatus(o *ui.Output, s Screen) string {
	search := s.Search
	if !search.Typing && search.Text == "" {
		return o.Paint(ui.Warning, ui.Escape(s.Notice))
	}
	line := ui.Escape(search.Text)
	if excess := ansi.StringWidth(line) - s.Width/2; excess > 0 {
		line = ansi.TruncateLeft(line, excess+1, "…")
	}
	line = o.Paint(ui.Faint, "filter: ") + line
	if search.Typing {
		line += "█"
	}
	switch {
	case search.Problem != "":
		line += "  " + o.Paint(ui.Bad, ui.Escape(search.Problem))
	case search.Text == "":
		line += "  " + o.Paint(ui.Faint, "such as home/+/temperature or home/#")
	case search.Matches >= 0:
		line += "  " + o.Paint(ui.Good, ui.Count(search.Matches, "match", "matches"))
	}
	return line + "  " + o.Paint(ui.Warning, ui.Escape(s.Notice))
}

func keyLine(s Screen) string {
	switch {
	case s.Help:
		return "any key goes back"
	case s.Search.Typing:
		return "Enter go to a match  Esc clear  Ctrl-W drop a level"
	case s.Search.Text != "":
		return "q quit  ? keys  n N next match  Esc clear  / edit  ↑↓ move  ←→ fold"
	}
	return "q quit  ? keys  ↑↓ move  ←→ fold  / filter  ! oddity  - + fold all"
}
