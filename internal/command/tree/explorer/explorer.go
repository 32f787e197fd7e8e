// Package explorer is mq tree --watch: what the keys do, and which rows are on
// the screen. Its work for each frame follows the screen's size, not the tree's.
package explorer

import (
	"context"
	"errors"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// Options says what to explore, and where.
type Options struct {
	Tree     *topictree.Tree
	Title    func() string
	In       *os.File
	Out      *ui.Output
	Notices  *ui.HeldNotices
	Failures Failures
	Broker   Broker
	Changes  *Changes
}

// Failures are the messages that could not be decoded, or on which --where failed.
type Failures interface {
	Count() int
	Unreported() []string
}

var errEnded = errors.New("the explorer ended first")

// Run takes over the terminal until the user quits or ctx ends, and then restores it.
// A change that is still under way is told to stop; see [Changes.Wait].
func Run(ctx context.Context, options Options) error {
	work, endWork := context.WithCancelCause(context.WithoutCancel(ctx))
	defer endWork(errEnded)
	return screen.Run(ctx, options.In, options.Out, &model{Options: options, ctx: work})
}

type model struct {
	Options
	ctx    context.Context // of all work in the background
	layout view.Layout

	place
	selected topictree.Row // as of the last frame
	// large is set once the tree has outgrown the screen. Until then, openBranches are those of the last frame.
	large        bool
	openBranches []string

	page          view.Page
	pageScroll    int
	pageOverflows bool
	pane          pane
	search        search

	question *question
	// editor is the one that is open, and draft the last one until its message is confirmed.
	editor, draft *editor
	underWay      string   // what the change that is running does
	clearing      Clearing // the one that is running
	quitting      bool
	remark        remark

	oddities   topictree.Oddities
	oddityScan scan

	stale     bool // a redraw is on its way
	frameText string
	drawnAt   time.Time
}

// A remark stays on the screen until the next key.
type remark struct {
	text              string
	failed, succeeded bool
	// notBefore keeps a key that was meant for something else from hiding it unread.
	notBefore time.Time
}

type (
	tick   struct{}
	redraw struct{}
	// odditiesFound is the result of a scan for oddities.
	odditiesFound struct{ topictree.Oddities }
)

const (
	refreshInterval = 200 * time.Millisecond // how often the screen follows the traffic
	frameInterval   = 15 * time.Millisecond  // the least time between two frames
)

func (m *model) Init() tea.Cmd { return screen.After(frameInterval, tick{}) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.layout = view.NewLayout(msg.Width, msg.Height)
	case tea.KeyPressMsg:
		next = m.handleKey(msg)
	case tea.PasteMsg:
		m.handlePaste(msg.Content)
	case tick:
		next = tea.Batch(screen.After(refreshInterval, tick{}), m.startOddityScan())
	case odditiesFound:
		m.oddities = msg.Oddities
		m.oddityScan.end()
	case matchesFound:
		m.showMatches(msg)
	case clearingPrepared:
		m.showQuestion(msg)
	case yesStoodAlone:
		next = m.clear(msg.question)
	case editorReady:
		if m.editor != nil {
			m.editor.Ready = true
		}
	case outcome:
		next = m.endChange(msg)
	case redraw:
		m.stale = false
	}
	search := m.startSearch()
	draw := m.draw()
	return m, tea.Batch(next, search, draw)
}

// draw renders a frame, or schedules that if one has just been drawn, so that a held key does not queue up frames.
func (m *model) draw() tea.Cmd {
	if m.stale || m.layout.Width == 0 {
		return nil
	}
	if time.Since(m.drawnAt) < frameInterval {
		m.stale = true
		return screen.After(frameInterval, redraw{})
	}
	m.frameText = view.Explorer(m.Out, m.composeScreen())
	m.drawnAt = time.Now()
	return nil
}

func (m *model) View() tea.View { return tea.View{Content: m.frameText, AltScreen: true} }

func (m *model) startOddityScan() tea.Cmd {
	began := m.oddityScan.begin(int64(m.Tree.Totals().Topics))
	if !began {
		return nil
	}
	return func() tea.Msg { return odditiesFound{m.Tree.Names().Oddities()} }
}

// A scan goes over all topics in the background, and again when they have changed.
type scan struct {
	running          bool
	version          int64
	began, notBefore time.Time
}

// begin starts a scan if the last one has rested, and reports whether it did. version is a
// count that grows with each change that matters.
func (s *scan) begin(version int64) bool {
	if s.running || version == s.version && !s.began.IsZero() || time.Now().Before(s.notBefore) {
		return false
	}
	*s = scan{running: true, version: version, began: time.Now()}
	return true
}

// end makes the next scan wait four times as long as this one took, so that scans use a fifth of a core at most.
func (s *scan) end() {
	s.running = false
	s.notBefore = time.Now().Add(max(4*time.Since(s.began), refreshInterval))
}
