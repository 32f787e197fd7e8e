package explorer

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/ui/screen"
)

func (m *model) handleKey(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if name == "esc" || name == "/" || time.Now().After(m.remark.notBefore) {
		m.remark = remark{}
	}
	switch {
	case m.question != nil:
		next := m.answer(name)
		if name != "ctrl+c" {
			return next
		}
		return m.quit()
	case name == "ctrl+c":
		return m.quit()
	case name == "ctrl+z":
		return tea.Suspend
	case m.editor != nil:
		return m.handleEditorKey(key)
	case m.page == view.HelpPage || m.page == view.FailuresPage:
		scrolled := m.pageOverflows && screen.Scroll(&m.pageScroll, name, m.layout.BodyHeight)
		if !scrolled {
			m.page = view.TreePage
		}
		return nil
	case m.search.typing:
		handled := m.handleSearchKey(key)
		if handled {
			return nil
		}
	}
	return m.command(name)
}

func (m *model) handlePaste(text string) {
	switch {
	case m.question != nil:
		m.answer("")
	case m.editor != nil:
		m.editor.paste(text)
	case m.search.typing:
		m.editSearch(m.search.text + text)
	}
}

func (m *model) command(key string) tea.Cmd {
	switch key {
	case "q":
		return m.quit()
	case "y":
		return tea.SetClipboard(m.cursor)
	case "?":
		m.page, m.pageScroll = view.HelpPage, 0
	case "e":
		m.page, m.pageScroll = view.FailuresPage, 0
	case "/":
		m.page, m.search.typing = view.TreePage, true
	case "esc":
		if m.page == view.TreePage {
			m.endSearch()
		}
		m.page = view.TreePage
	default:
		if rows := m.rows(m.nearest(m.cursor), 1); len(rows) > 0 {
			m.cursor, m.userMoved = rows[0].Path, true
			return m.actOn(rows[0], key)
		}
	}
	return nil
}

func (m *model) actOn(row topictree.Row, key string) tea.Cmd {
	switch key {
	case "p", "x", "X":
		return m.change(row, key)
	case "tab":
		if m.page == view.PanePage {
			m.page = view.TreePage
		} else {
			m.page = view.PanePage
		}
	case "f":
		m.plotNext(1)
	case "F":
		m.plotNext(-1)
	case "r":
		m.pane.raw = !m.pane.raw
	case "J", "shift+down":
		m.pane.scroll += max(m.layout.PaneHeight/2, 1)
	case "K", "shift+up":
		m.pane.scroll -= max(m.layout.PaneHeight/2, 1)
	default:
		if m.page == view.PanePage {
			m.movePane(key)
		} else {
			m.navigate(key, row)
		}
	}
	return nil
}

func (m *model) change(row topictree.Row, key string) tea.Cmd {
	switch {
	case m.underWay != "":
		m.remark = remark{text: "one change at a time; the last is still under way"}
		return nil
	case key == "p":
		return m.openEditor(row)
	}
	return m.ask(topictree.Scope{Path: row.Path, Branch: row.Branch && (key == "X" || row.Topic == nil)})
}

func (m *model) movePane(key string) {
	switch key {
	case "n":
		m.pane.find(m.search.query, 1, m.layout.BodyHeight)
	case "N":
		m.pane.find(m.search.query, -1, m.layout.BodyHeight)
	default:
		screen.Scroll(&m.pane.scroll, key, m.layout.BodyHeight)
	}
}

func (m *model) navigate(key string, row topictree.Row) {
	outline := m.outline()
	step := func(n int) { m.goTo(outline.Step(m.cursor, n, m.folds.folded)) }
	switch key {
	case "down", "j":
		step(1)
	case "up", "k":
		step(-1)
	case "pgdown":
		step(m.layout.TreeHeight)
	case "pgup":
		step(-m.layout.TreeHeight)
	case "home", "g":
		m.goTo(outline.Step("", 0, m.folds.folded))
	case "end", "G":
		m.goTo(outline.Last(m.folds.folded))
	case "left", "h":
		if row.Branch && !row.Folded {
			m.folds.set(row.Path, true)
		} else if parent, found := topictree.Parent(row.Path); found {
			m.goTo(parent)
		}
	case "right", "l":
		if row.Folded {
			m.folds.set(row.Path, false)
		} else if row.Branch {
			step(1)
		}
	case "enter", "space":
		m.folds.set(row.Path, row.Branch && !row.Folded)
	case "-", "+", "=":
		m.folds = folds{all: key == "-"}
		m.goTo(topictree.Visible(m.cursor, m.folds.folded))
	case "n":
		m.goToMatch(topictree.Names.After)
	case "N":
		m.goToMatch(topictree.Names.Before)
	case "!":
		if path, found := m.oddities.After(m.cursor); found {
			m.endSearch() // it may be hiding that row
			m.goTo(path)
		}
	}
}
