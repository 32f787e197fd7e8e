package groups

import (
	"context"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/ui/screen"
)

// lateAfter is how long figures stay on the screen while the next are awaited.
const lateAfter = 3 * time.Second

// live feeds a View with samples and keys. It has one request under way at most.
type live struct {
	ctx     context.Context
	options Options
	view    *View
	askedAt time.Time // zero between requests
}

type (
	due  struct{}
	late struct{ askedAt time.Time }
)

func (o Options) watchLive(ctx context.Context, first Sample) error {
	return screen.Run(ctx, o.Stdin, o.Stdout, &live{ctx: ctx, options: o, view: NewView(o, first)})
}

func (l *live) Init() tea.Cmd { return screen.After(l.options.Interval, due{}) }

func (l *live) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		l.view.Resize(msg.Width, msg.Height)
	case tea.KeyPressMsg:
		if msg.String() == "q" || msg.String() == "ctrl+c" {
			return l, tea.Quit
		}
		l.view.Scroll(msg.String())
	case due:
		l.askedAt = time.Now()
		ask := func() tea.Msg { return l.options.sample(l.ctx) }
		return l, tea.Batch(ask, screen.After(lateAfter, late{l.askedAt}))
	case late:
		if msg.askedAt.Equal(l.askedAt) {
			l.view.Withhold(fmt.Errorf("the broker at %q has not answered in %v", l.options.Socket.Path(), lateAfter))
		}
	case Sample:
		l.view.Add(msg)
		rest := l.options.Interval - time.Since(l.askedAt)
		l.askedAt = time.Time{}
		// A broker that is slow to answer still gets a rest between requests.
		return l, screen.After(max(rest, l.options.Interval/2), due{})
	}
	return l, nil
}

func (l *live) View() tea.View { return tea.View{Content: l.view.Screen(), AltScreen: true} }
