package topics

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// A node is a level of the tree, with the uses whose topics end there.
type node struct {
	children map[string]*node
	uses     []model.ListedUse
}

// maxDepth bounds the tree. Deeper levels stay joined in one name.
const maxDepth = 32

func (n *node) add(u model.ListedUse) {
	// A group's members stand beside the other subscribers of its filter.
	pattern, _ := splitGroup(u.Topic)
	for _, level := range strings.SplitN(model.ShowUnknowns(pattern), "/", maxDepth) {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[level] == nil {
			n.children[level] = &node{}
		}
		n = n.children[level]
	}
	n.uses = append(n.uses, u)
}

// splitGroup returns a filter without its $share/NAME/, and that prefix.
func splitGroup(text string) (pattern, prefix string) {
	f, err := match.Parse(text)
	if err != nil {
		return text, ""
	}
	return f.Pattern(), strings.TrimSuffix(text, f.Pattern())
}

// A row is a name in the tree, with the guides that lead to it and those that go on below it.
type row struct {
	guide, below string
	name         string
	uses         []model.ListedUse
}

// appendRows appends the rows of a node's children. A level with one child and no use shares that child's row.
func (n *node) appendRows(rows []row, indent string, isTop bool) []row {
	for i, name := range slices.Sorted(maps.Keys(n.children)) {
		child := n.children[name]
		for len(child.uses) == 0 && len(child.children) == 1 {
			for level, only := range child.children {
				name, child = name+"/"+level, only
			}
		}
		guide, inner := indent+"├─ ", indent+"│  "
		switch {
		case isTop:
			guide, inner = "", ""
		case i == len(n.children)-1:
			guide, inner = indent+"└─ ", indent+"   "
		}
		below := inner
		if len(child.children) > 0 {
			name += "/"
			below += "│"
		}
		if name == "" {
			name = `""`
		}
		rows = append(rows, row{guide, below, ui.Escape(name), child.uses})
		rows = child.appendRows(rows, inner, false)
	}
	return rows
}

// writeTree draws the topics as a tree, and beside each who uses it.
func writeTree(o *ui.Output, out *bufio.Writer, uses []model.ListedUse) {
	var root, unresolved node
	for _, u := range uses {
		if u.IsUnresolved() {
			unresolved.uses = append(unresolved.uses, u)
		} else {
			root.add(u)
		}
	}
	rows := root.appendRows(nil, "", true)
	if len(unresolved.uses) > 0 {
		rows = append(rows, row{name: "(unresolved)", uses: unresolved.uses})
	}
	column := 0
	for _, r := range rows {
		if width := ansi.StringWidth(r.guide + r.name); len(r.uses) > 0 && width <= o.Width()*2/5 {
			column = max(column, width+2)
		}
	}
	for _, r := range rows {
		writeRow(o, out, r, max(column, ansi.StringWidth(r.below)+2))
	}
}

// writeRow puts each use on a line of its own, from a column on. A name that reaches that column gets a line to itself.
func writeRow(o *ui.Output, out *bufio.Writer, r row, column int) {
	left := o.Paint(ui.Faint, r.guide) + o.Paint(ui.Strong, r.name)
	if len(r.uses) == 0 || ansi.StringWidth(left)+2 > column {
		out.WriteString(left + "\n")
		left = o.Paint(ui.Faint, r.below)
	}
	slices.SortStableFunc(r.uses, func(a, b model.ListedUse) int { return slices.Index(roles, a.Role) - slices.Index(roles, b.Role) })
	const roleWidth = len("subscribe  ")
	for _, u := range r.uses {
		place := ui.Escape(fmt.Sprintf("%s:%d", u.File.Path, u.Line))
		if _, prefix := splitGroup(u.Topic); prefix != "" {
			place += " " + o.Paint(ui.Shared, ui.Escape(model.ShowUnknowns(strings.TrimSuffix(prefix, "/"))))
		}
		out.WriteString(ui.Pad(left, column) + ui.Pad(o.Paint(styleOf(u.Role), u.Role.String()), roleWidth) + place + "\n")
		left = o.Paint(ui.Faint, r.below)
	}
}

// roles are in the order in which a message meets them.
var roles = []model.Role{model.Publish, model.Allow, model.Deny, model.Subscribe}

func styleOf(role model.Role) lipgloss.Style {
	switch role {
	case model.Publish:
		return ui.Good
	case model.Subscribe:
		return ui.Accent
	case model.Deny:
		return ui.Warning
	}
	return ui.Faint
}
