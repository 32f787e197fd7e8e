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

// Run has the terminal until the user quits or done closes, and then restores it.
func Run(done <-chan struct{}, options Options) error {
	// These would end the process with the terminal still raw. The caller has SIGINT and SIGTERM.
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
	// moved is false until the user acts. So long, the cursor stays on whichever row is first.
	moved  bool
	scroll int
	help   bool
	search search

	oddities topictree.Oddities
	survey   pass

	stale  bool // the screen is behind the state
	drawn  string
	drawAt time.Time
}

type (
	tick   struct{}
	redraw struct{}
	// surveyed ends a pass for oddities.
	surveyed struct{ topictree.Oddities }
)

// The screen follows the traffic at the first pace, and the keys at the second.
const refresh, frame = 200 * time.Millisecond, 15 * time.Millisecond

func after(d time.Duration, msg tea.Msg) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return msg })
}

func (m *model) Init() tea.Cmd { return after(frame, tick{}) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.layout = view.NewLayout(msg.Width, msg.Height)
	case tea.KeyPressMsg:
		next = m.press(msg)
	case tea.PasteMsg:
		if m.search.typing {
			m.search.edit(m.search.text + msg.Content)
		}
	case tick:
		next = tea.Batch(after(refresh, tick{}), m.startSurvey())
	case surveyed:
		m.oddities = msg.Oddities
		m.survey.end()
	case searched:
		if m.search.accept(msg) {
			m.goToMatch(topictree.Names.After)
		}
	case redraw:
		m.stale = false
	}
	return m, tea.Batch(next, m.search.start(m.Tree), m.draw())
}

// draw puts a frame off if one has just been drawn, so that a held key builds no backlog.
func (m *model) draw() tea.Cmd {
	switch {
	case m.stale || m.layout.Width == 0:
	case time.Since(m.drawAt) < frame:
		m.stale = true
		return after(frame, redraw{})
	default:
		m.drawn, m.drawAt = view.Explorer(m.Out, m.compose()), time.Now()
	}
	return nil
}

func (m *model) View() tea.View { return tea.View{Content: m.drawn, AltScreen: true} }

func (m *model) startSurvey() tea.Cmd {
	if !m.survey.begin(m.Tree) {
		return nil
	}
	return func() tea.Msg { return surveyed{m.Tree.Names().Oddities()} }
}

// A pass goes over all topics in the background, and again when there are more.
type pass struct {
	running      bool
	topics       int
	began, rests time.Time
}

func (p *pass) begin(tree *topictree.Tree) bool {
	topics := tree.Totals().Topics
	if p.running || topics == p.topics || time.Now().Before(p.rests) {
		return false
	}
	*p = pass{running: true, topics: topics, began: time.Now()}
	return true
}

// end has the next pass wait, so that they take a fifth of a core at most.
func (p *pass) end() { p.running, p.rests = false, time.Now().Add(4*time.Since(p.began)) }
