package explorer

import (
	"slices"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
)

// composeScreen gathers what the next frame shows, and scrolls to keep the cursor in view.
func (m *model) composeScreen() view.Screen {
	s := view.Screen{
		Layout: m.layout, Title: m.Title(), Totals: m.Tree.Totals(), Oddities: m.oddities.Count,
		Search: m.search.state(), Notice: m.Notices.Latest(), Help: m.help,
	}
	if leftOut := m.Tree.LeftOut(); s.Notice == "" && len(leftOut) > 0 {
		s.Notice = leftOut[0]
	}
	for _, row := range m.rowsAroundCursor() {
		shown := view.TreeRow{Row: row, Foldable: true, Selected: row.Path == m.cursor, Odd: m.oddities.Note(row.Path) != ""}
		shown.Match = row.Topic != nil && m.search.filter.Match(row.Path)
		if row.Folded {
			shown.Hidden = m.search.matches.Below(row.Path)
		}
		s.Rows = append(s.Rows, shown)
		if shown.Selected && s.PaneHeight > 0 {
			s.Pane = view.Pane(m.Out, m.selection(row), s.PaneWidth)
		}
	}
	m.scroll = max(0, min(m.scroll, len(s.Pane)-s.PaneHeight))
	s.Scroll = m.scroll
	return s
}

func (m *model) selection(row topictree.Row) view.Selection {
	s := view.Selection{Row: row, Note: m.oddities.Note(row.Path)}
	if row.Topic != nil {
		s.Properties, s.History = m.Tree.Follow(row.Path)
		s.Series = topictree.SeriesOf(s.History, row.Topic.Payload)
	}
	return s
}

// rowsAroundCursor scrolls no further than it must to show the cursor and fill the screen.
func (m *model) rowsAroundCursor() []topictree.Row {
	height, folded := m.layout.TreeHeight, m.folds.folded
	if !m.userMoved {
		m.cursor = m.Tree.Step("", 0, folded)
	}
	m.top = topictree.Visible(m.top, folded)
	rows := m.rows(m.top, height)
	hasCursor := func() bool {
		return slices.ContainsFunc(rows, func(r topictree.Row) bool { return r.Path == m.cursor })
	}
	if len(rows) > 0 && !hasCursor() {
		m.top = m.cursor
		if topictree.Before(rows[0].Path, m.cursor) {
			m.top = m.Tree.Step(m.cursor, 1-height, folded)
		}
		rows = m.rows(m.top, height)
	}
	if len(rows) > 0 && len(rows) < height {
		m.top = m.Tree.Step(rows[0].Path, len(rows)-height, folded)
		rows = m.rows(m.top, height)
	}
	if len(rows) > 0 && !hasCursor() { // New rows have just pushed the cursor off the screen.
		m.top = m.cursor
		rows = m.rows(m.top, height)
	}
	return rows
}

func (m *model) rows(from string, n int) (rows []topictree.Row) {
	for row := range m.Tree.Rows(from, m.folds.folded) {
		rows = append(rows, row)
		if len(rows) == n {
			break
		}
	}
	return rows
}
