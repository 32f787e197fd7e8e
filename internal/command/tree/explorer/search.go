package explorer

import (
	"errors"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/pkg/match"
)

// A search is the filter of the / key. Rows on the screen are matched as they are
// drawn, and all others in the background.
type search struct {
	typing        bool
	text, problem string
	filter        match.Filter // the zero one unless text is valid
	matches       topictree.Names
	counted       bool // matches belong to filter
	jump          bool // Enter came before the matches did
	scan          scan
}

// matchesFound is the result of a scan for matches.
type matchesFound struct {
	filter  match.Filter
	matches topictree.Names
}

func (s *search) edit(text string) {
	*s = search{typing: s.typing, text: text, scan: scan{running: s.scan.running}}
	filter, err := match.Parse(text)
	if err == nil {
		s.filter = filter
	} else if syntax, ok := errors.AsType[*match.SyntaxError](err); ok && text != "" {
		s.problem = syntax.Problem
	}
}

func (s *search) start(tree *topictree.Tree) tea.Cmd {
	filter := s.filter
	if filter == (match.Filter{}) {
		return nil
	}
	began := s.scan.begin(tree)
	if !began {
		return nil
	}
	return func() tea.Msg { return matchesFound{filter, tree.Names().Matching(filter)} }
}

// finish takes the result of a scan, and reports whether the cursor should now go to a match.
func (s *search) finish(result matchesFound) (jump bool) {
	if result.filter != s.filter || s.scan.began.IsZero() { // The text has been edited since the scan began.
		s.scan = scan{}
		return false
	}
	s.scan.end()
	jump, s.jump = s.jump, false
	s.matches, s.counted = result.matches, true
	return jump
}

func (s *search) state() view.Search {
	state := view.Search{Text: s.text, Typing: s.typing, Problem: s.problem, Matches: -1}
	if s.counted {
		state.Matches = s.matches.Len()
	}
	return state
}

// handleFilterKey edits the filter, and reports whether the key was one for that. The arrows are not.
func (m *model) handleFilterKey(key tea.KeyPressMsg) bool {
	s := &m.search
	switch key.String() {
	case "enter":
		s.typing, s.jump = false, !s.counted
		m.goToMatch(topictree.Names.After)
	case "esc":
		s.typing = false
		s.edit("")
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(s.text)
		s.edit(s.text[:len(s.text)-size])
	case "ctrl+w":
		s.edit(s.text[:strings.LastIndexByte(strings.TrimSuffix(s.text, "/"), '/')+1])
	case "ctrl+u":
		s.edit("")
	default:
		if key.Text == "" {
			return false
		}
		s.edit(s.text + key.Text)
	}
	return true
}
