package explorer

import (
	"slices"

	"example.com/mq/internal/command/tree/topictree"
)

// A place is the part of the tree that the user is looking at.
type place struct {
	folds folds
	// cursor and top are the paths of the selected row and of the first on the screen.
	cursor, top string
	// userMoved is false until the user acts. Until then the cursor stays on whichever row is first.
	userMoved bool
}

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

// goTo selects a row, and unfolds what hides it.
func (m *model) goTo(path string) {
	m.cursor, m.userMoved = path, true
	for parent, found := topictree.Parent(path); found; parent, found = topictree.Parent(parent) {
		if m.folds.folded(parent) {
			m.folds.set(parent, false)
		}
	}
}

func (m *model) centreCursor() {
	m.top = m.outline().Step(m.cursor, -m.layout.TreeHeight/2, m.folds.folded)
}

// A tree is large if it has more rows than this, and than the screen.
const smallTree = 30

// foldIfLarge makes new branches arrive folded, once the tree is large. Until the user
// has moved, it folds the others too, down to the first level that offers a choice.
func (m *model) foldIfLarge() {
	if m.search.matches != nil || m.large && m.userMoved {
		return
	}
	limit := max(smallTree, m.layout.TreeHeight)
	if !m.large && len(rowsOf(m.outline(), "", limit+1, nil)) <= limit {
		return
	}
	m.large = true
	m.folds = folds{all: true}
	if m.userMoved {
		for _, path := range m.openBranches {
			m.folds.set(path, false)
		}
		return
	}
	for depth := range topictree.MaxDepth {
		rows := m.rows("", depth+2)
		if len(rows) != depth+1 || !rows[depth].Folded {
			break
		}
		m.folds.set(rows[depth].Path, false)
	}
}

// noteOpenBranches remembers how a small tree looks, so that it can stay so when it grows.
func (m *model) noteOpenBranches() {
	if m.large || m.search.matches != nil {
		return
	}
	m.openBranches = nil
	for _, row := range m.rows("", max(smallTree, m.layout.TreeHeight)) {
		if row.Branch && !row.Folded {
			m.openBranches = append(m.openBranches, row.Path)
		}
	}
}

// rowsAroundCursor scrolls no further than it must to show the cursor and fill the screen.
func (m *model) rowsAroundCursor() []topictree.Row {
	outline, height, folded := m.outline(), m.layout.TreeHeight, m.folds.folded
	if !m.userMoved {
		m.cursor, m.top = "", ""
	}
	m.cursor = m.nearest(m.cursor)
	m.top = m.nearest(m.top)
	rows := m.rows(m.top, height)
	hasCursor := func() bool {
		return slices.ContainsFunc(rows, func(r topictree.Row) bool { return r.Path == m.cursor })
	}
	if len(rows) > 0 && !hasCursor() {
		m.top = m.cursor
		if topictree.Before(rows[0].Path, m.cursor) {
			m.top = outline.Step(m.cursor, 1-height, folded)
		}
		rows = m.rows(m.top, height)
	}
	if len(rows) > 0 && len(rows) < height {
		m.top = outline.Step(rows[0].Path, len(rows)-height, folded)
		rows = m.rows(m.top, height)
	}
	if len(rows) > 0 && !hasCursor() { // New rows have just pushed the cursor off the screen.
		m.top = m.cursor
		rows = m.rows(m.top, height)
	}
	return rows
}

// nearest returns a row for a path that a search or a fold may have hidden. "" is the first row.
func (m *model) nearest(path string) string {
	if path == "" {
		return m.outline().Step("", 0, m.folds.folded)
	}
	return m.outline().Nearest(path, m.folds.folded)
}

func (m *model) rows(from string, n int) []topictree.Row {
	return rowsOf(m.outline(), from, n, m.folds.folded)
}

func rowsOf(outline topictree.Outline, from string, n int, folded topictree.Folds) (rows []topictree.Row) {
	for row := range outline.Rows(from, folded) {
		rows = append(rows, row)
		if len(rows) == n {
			break
		}
	}
	return rows
}
