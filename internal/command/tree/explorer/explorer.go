// Package explorer is mq tree --watch: what the keys do, and which rows are on
// the screen. Its work for each frame follows the screen's size, not the tree's.
package explorer

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/ui"
)

// Options says what to explore, and where.
type Options struct {
	Tree    *topictree.Tree
	Title   func() string
	In      *os.File
	Out     *ui.Output
	Notices *ui.HeldNotices
}

// Run takes over the terminal until the user quits or done closes, and then restores it.
func Run(done <-chan struct{}, options Options) error {
	// These would end the process with the terminal still raw. The caller handles SIGINT and SIGTERM.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	program := tea.NewProgram(&model{Options: options}, tea.WithInput(options.In), tea.WithOutput(options.Out.Writer),
		tea.WithColorProfile(view.ColorProfile()), tea.WithoutSignalHandler())
	go func() {
		select {
		case <-done:
		case <-ctx.Done():
		}
		program.Quit()
	}()
	if _, err := program.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot use the terminal: %w", err)
	}
	return nil
}

type model struct {
	Options
	layout view.Layout
	folds  folds
	// cursor and top are the paths of the selected row and of the first on the screen.
	cursor, top string
	// userMoved is false until the user acts. Until then the cursor stays on whichever row is first.
	userMoved bool
	scroll    int
	help      bool
	search    search

	oddities   topictree.Oddities
	oddityScan scan

	stale     bool // a redraw is on its way
	frameText string
	drawnAt   time.Time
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

func after(d time.Duration, msg tea.Msg) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return msg })
}

func (m *model) Init() tea.Cmd { return after(frameInterval, tick{}) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.layout = view.NewLayout(msg.Width, msg.Height)
	case tea.KeyPressMsg:
		next = m.handleKey(msg)
	case tea.PasteMsg:
		if m.search.typing {
			m.search.edit(m.search.text + msg.Content)
		}
	case tick:
		next = tea.Batch(after(refreshInterval, tick{}), m.startOddityScan())
	case odditiesFound:
		m.oddities = msg.Oddities
		m.oddityScan.end()
	case matchesFound:
		jump := m.search.finish(msg)
		if jump {
			m.goToMatch(topictree.Names.After)
		}
	case redraw:
		m.stale = false
	}
	search := m.search.start(m.Tree)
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
		return after(frameInterval, redraw{})
	}
	m.frameText = view.Explorer(m.Out, m.composeScreen())
	m.drawnAt = time.Now()
	return nil
}

func (m *model) View() tea.View { return tea.View{Content: m.frameText, AltScreen: true} }

func (m *model) startOddityScan() tea.Cmd {
	began := m.oddityScan.begin(m.Tree)
	if !began {
		return nil
	}
	return func() tea.Msg { return odditiesFound{m.Tree.Names().Oddities()} }
}

// A scan goes over all topics in the background, and again when there are more.
type scan struct {
	running          bool
	topics           int
	began, notBefore time.Time
}

// begin starts a scan if there are new topics and the last one has rested, and reports whether it did.
func (s *scan) begin(tree *topictree.Tree) bool {
	topics := tree.Totals().Topics
	if s.running || topics == s.topics || time.Now().Before(s.notBefore) {
		return false
	}
	*s = scan{running: true, topics: topics, began: time.Now()}
	return true
}

// end makes the next scan wait four times as long as this one took, so that scans use a fifth of a core at most.
func (s *scan) end() {
	s.running = false
	s.notBefore = time.Now().Add(4 * time.Since(s.began))
}
