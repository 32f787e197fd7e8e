package explorer

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/pkg/match"
)

// maxSearch is the most bytes of a search, which are as many as a filter can have.
const maxSearch = 1 << 16

// A search is the text of the / key. Topics are matched in the background, and the rows
// of the last result stay on the screen meanwhile.
type search struct {
	typing        bool
	text, problem string
	query         topictree.Query
	// matches is nil until the first result. counted is set when they belong to text.
	matches *topictree.Names
	counted bool
	scan    scan
	cancel  context.CancelFunc
	edits   int // tells the result for an earlier text
	// before is the view to go back to. It is set along with matches.
	before place
}

// matchesFound is the result of a scan for matches.
type matchesFound struct {
	edits   int
	matches topictree.Names
	best    string
}

func (m *model) editSearch(text string) {
	s := &m.search
	if text == s.text || len(text) > maxSearch {
		return
	}
	if s.cancel != nil {
		s.cancel()
	}
	s.text, s.query, s.problem = text, topictree.NewQuery(text), ""
	s.counted, s.scan = false, scan{}
	s.edits++
	_, err := match.Parse(text)
	if syntax, invalid := errors.AsType[*match.SyntaxError](err); invalid && strings.ContainsAny(text, "+#") {
		s.problem = syntax.Problem
	}
	if text == "" && s.matches != nil {
		s.matches, m.place = nil, s.before
	}
}

// endSearch restores the view. A match that the user has gone to stays selected.
func (m *model) endSearch() {
	chosen := m.cursor
	wasChosen := !m.search.typing && m.search.matches != nil && m.search.matches.Len() > 0
	m.search.typing = false
	m.editSearch("")
	if wasChosen {
		m.goTo(chosen)
		m.centreCursor()
	}
}

func (m *model) startSearch() tea.Cmd {
	s := &m.search
	if s.text == "" {
		return nil
	}
	totals := m.Tree.Totals()
	version := totals.Messages
	if s.query.IsFilter() {
		version = int64(totals.Topics)
	}
	began := s.scan.begin(version)
	if !began {
		return nil
	}
	ctx, cancel := context.WithCancel(m.ctx)
	s.cancel = cancel
	edits, query := s.edits, s.query
	return func() tea.Msg {
		defer cancel()
		matches, best := m.Tree.Search(ctx, m.Tree.Names(), query)
		return matchesFound{edits, matches, best}
	}
}

func (m *model) showMatches(result matchesFound) {
	s := &m.search
	if result.edits != s.edits {
		return
	}
	s.scan.end()
	if s.matches == nil {
		s.before = m.place
	}
	isFresh := !s.counted || s.matches.Len() == 0
	s.matches, s.counted = &result.matches, true
	if isFresh {
		m.place = place{cursor: result.best, userMoved: true}
		m.centreCursor()
	}
}

func (s *search) state() view.Search {
	state := view.Search{Text: s.text, Query: s.query, Typing: s.typing, Problem: s.problem, Matches: -1}
	if s.counted {
		state.Matches = s.matches.Len()
	}
	return state
}

// handleSearchKey edits the text, and reports whether the key was one for that. The arrows are not.
func (m *model) handleSearchKey(key tea.KeyPressMsg) bool {
	text := m.search.text
	switch key.String() {
	case "enter", "tab":
		m.search.typing = false
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(text)
		m.editSearch(text[:len(text)-size])
	case "ctrl+w":
		m.editSearch(text[:strings.LastIndexByte(strings.TrimSuffix(text, "/"), '/')+1])
	case "ctrl+u":
		m.editSearch("")
	default:
		m.editSearch(text + key.Text)
		return key.Text != ""
	}
	return true
}

func (m *model) goToMatch(pick func(topictree.Names, string) string) {
	if matches := m.search.matches; matches != nil && matches.Len() > 0 {
		m.goTo(pick(*matches, m.cursor))
	}
}

// outline returns the rows that the search leaves.
func (m *model) outline() topictree.Outline {
	if m.search.matches != nil {
		return m.Tree.OutlineOf(*m.search.matches)
	}
	return m.Tree.Outline()
}
