package explorer

import (
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/ui"
)

// composeScreen gathers what the next frame shows, and scrolls to keep the cursor in view.
func (m *model) composeScreen() view.Screen {
	s := view.Screen{
		Layout: m.layout, Page: m.page, Title: m.Title(), Totals: m.Tree.Totals(), Oddities: m.oddities.Count,
		Failures: m.Failures.Count(), Search: m.search.state(), Notice: m.Notices.Latest(),
		UnderWay: m.underWay, Quitting: m.quitting,
	}
	if leftOut := m.Tree.LeftOut(); s.Notice == "" && len(leftOut) > 0 {
		s.Notice = leftOut[0]
	}
	if m.clearing != nil {
		s.ToGo, _, _ = m.clearing.Pending(0)
	}
	m.composeRows(&s)
	switch m.page {
	case view.HelpPage:
		m.composePage(&s, view.Help(m.Out))
	case view.FailuresPage:
		m.composePage(&s, view.Failures(m.Out, m.Failures.Unreported(), s.Width))
	default:
		m.composePane(&s)
	}
	m.composeDialog(&s)
	return s
}

func (m *model) composeRows(s *view.Screen) {
	m.foldIfLarge()
	m.noteOpenBranches()
	for _, row := range m.rowsAroundCursor() {
		s.Rows = append(s.Rows, view.TreeRow{
			Row: row, Foldable: true, Selected: row.Path == m.cursor, Odd: m.oddities.Note(row.Path) != "",
			Searching: m.search.matches != nil,
		})
		if row.Path == m.cursor {
			m.selected = row
		}
	}
}

func (m *model) composePane(s *view.Screen) {
	width, height := s.PaneWidth, s.PaneHeight
	if m.page == view.PanePage {
		width, height = s.Width, s.BodyHeight
	}
	if len(s.Rows) == 0 || height == 0 {
		return
	}
	m.updatePane(m.selected, width, height)
	s.Pane = m.pane.text.Lines(m.Out, m.search.query, m.pane.scroll, height)
	s.Below = m.pane.text.Len() - m.pane.scroll - len(s.Pane)
}

func (m *model) composePage(s *view.Screen, lines []string) {
	m.pageOverflows = len(lines) > s.BodyHeight
	m.pageScroll = max(0, min(m.pageScroll, len(lines)-s.BodyHeight))
	s.Pane = lines[m.pageScroll:min(m.pageScroll+s.BodyHeight, len(lines))]
	s.Below = len(lines) - m.pageScroll - len(s.Pane)
}

func (m *model) composeDialog(s *view.Screen) {
	switch {
	case m.question != nil:
		s.Dialog = view.Ask(m.Out, m.questionState(), s.Layout)
	case m.editor != nil:
		s.Dialog = view.Edit(m.Out, m.editor.Editor, s.Layout)
	case m.remark.text != "":
		style := ui.Plain
		if m.remark.failed {
			style = ui.Error
		} else if m.remark.succeeded {
			style = ui.Good
		}
		s.Dialog = view.Remark(m.Out, style, m.remark.text, s.Layout)
	}
}
