package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/command/tree/topictree"
)

// A Layout divides the explorer's screen. The pane is beside the tree on a wide
// one, below it on a narrow one, and left out of a tiny one.
type Layout struct {
	Width, Height         int
	TreeWidth, TreeHeight int
	PaneWidth, PaneHeight int
}

// ColorProfile keeps a terminal library from probing for one. What [Output] draws has the right colours already.
func (*Output) ColorProfile() colorprofile.Profile { return colorprofile.ANSI }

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
	Pane     []string // from [Output.Pane]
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

// Explorer draws a screen.
func (o *Output) Explorer(s Screen) string {
	tree, pane := o.explorerTree(s), slices.Clone(s.Pane[min(s.Scroll, len(s.Pane)):])
	if more := len(pane) - s.PaneHeight; more > 0 && s.PaneHeight > 1 {
		pane[s.PaneHeight-1] = o.paint(faint, fmt.Sprintf("… %d more lines; J and K scroll", more+1))
	}
	tree, pane = exactly(tree, s.TreeHeight), exactly(pane, s.PaneHeight)
	body := tree
	switch {
	case s.Help:
		body = nil
		for _, key := range explorerKeys {
			body = append(body, "  "+o.paint(wildcard, pad(key[0], 14))+key[1])
		}
		body = exactly(body, max(s.Height-3, 1))
	case s.TreeWidth < s.Width:
		for i := range body {
			body[i] = pad(tree[i], s.TreeWidth) + o.paint(faint, " │ ") + pane[i]
		}
	case s.PaneHeight > 0:
		body = slices.Concat(tree, []string{o.paint(faint, strings.Repeat("─", s.Width))}, pane)
	}
	title := o.paint(strong, shortenLong(s.Title, s.Width/2)) + "  " + o.paint(faint, treeSummary(s.Totals, s.Oddities))
	lines := exactly(slices.Concat([]string{title}, body, []string{o.explorerStatus(s), o.paint(faint, keyLine(s))}), s.Height)
	for i, line := range lines {
		lines[i] = fit(line, s.Width)
	}
	return strings.Join(lines, "\n")
}

func exactly(lines []string, n int) []string {
	return append(lines, make([]string, max(0, n-len(lines)))...)[:n]
}

func (o *Output) explorerTree(s Screen) (lines []string) {
	if len(s.Rows) == 0 {
		return []string{o.paint(faint, "  Waiting for the first message.")}
	}
	// The columns must not move as rows scroll by.
	const gutter = 2
	columns := newTreeColumns(s.TreeWidth-gutter, max(s.TreeWidth*2/5, 1), topictree.Totals{Messages: s.Totals.Messages, Rate: 1})
	inks := o.treeInks()
	for _, row := range s.Rows {
		// These marks also serve where there is no colour.
		cursor, mark := " ", " "
		if row.Selected {
			cursor = o.paint(strong, ">")
		}
		if row.Match {
			mark = o.paint(good.Bold(true), "*")
		} else if row.Odd {
			mark = o.paint(caution, "!")
		}
		lines = append(lines, cursor+mark+treeLine(columns, inks, row))
	}
	return lines
}

func (o *Output) explorerStatus(s Screen) string {
	search := s.Search
	if !search.Typing && search.Text == "" {
		return o.paint(caution, Escape(s.Notice))
	}
	line := Escape(search.Text)
	if excess := ansi.StringWidth(line) - s.Width/2; excess > 0 {
		line = ansi.TruncateLeft(line, excess+1, "…")
	}
	if line = o.paint(faint, "filter: ") + line; search.Typing {
		line += "█"
	}
	switch {
	case search.Problem != "":
		line += "  " + o.paint(bad, Escape(search.Problem))
	case search.Text == "":
		line += "  " + o.paint(faint, "such as home/+/temperature or home/#")
	case search.Matches >= 0:
		line += "  " + o.paint(good, count(search.Matches, "match", "matches"))
	}
	return line + "  " + o.paint(caution, Escape(s.Notice))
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
