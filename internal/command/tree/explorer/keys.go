package explorer

import (
	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
)

// folds are the branches that are folded: all or none, but for the exceptions.
type folds struct {
	all        bool
	exceptions map[string]bool
}

func (f *folds) folded(path string) bool { return f.all != f.exceptions[path] }

func (f *folds) set(path string, folded bool) {
	if f.exceptions == nil {
		f.exceptions = map[string]bool{}
	}
	f.exceptions[path] = folded != f.all
}

func (m *model) handleKey(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c":
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case m.help:
		m.help = false
		return nil
	case m.search.typing:
		handled := m.handleFilterKey(key)
		if handled {
			return nil
		}
	}
	switch name {
	case "q":
		return tea.Quit
	case "y":
		return tea.SetClipboard(m.cursor)
	case "?":
		m.help = true
	case "/":
		m.search.typing = true
	case "esc":
		m.search.edit("")
	default:
		if rows := m.rows(m.cursor, 1); len(rows) > 0 {
			m.cursor, m.userMoved = rows[0].Path, true
			m.navigate(name, rows[0])
		}
	}
	return nil
}

func (m *model) navigate(key string, row topictree.Row) {
	step := func(n int) { m.goTo(m.Tree.Step(m.cursor, n, m.folds.folded)) }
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
		m.goTo(m.Tree.Step("", 0, m.folds.folded))
	case "end", "G":
		m.goTo(m.Tree.Last(m.folds.folded))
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
			m.goTo(path)
		}
	case "J", "shift+down":
		m.scroll += max(m.layout.PaneHeight/2, 1)
	case "K", "shift+up":
		m.scroll -= max(m.layout.PaneHeight/2, 1)
	}
}

// goTo selects a row, and unfolds what hides it.
func (m *model) goTo(path string) {
	m.cursor, m.scroll, m.userMoved = path, 0, true
	for parent, found := topictree.Parent(path); found; parent, found = topictree.Parent(parent) {
		if m.folds.folded(parent) {
			m.folds.set(parent, false)
		}
	}
}

func (m *model) goToMatch(pick func(topictree.Names, string) string) {
	if m.search.matches.Len() > 0 {
		m.goTo(pick(m.search.matches, m.cursor))
	}
}
