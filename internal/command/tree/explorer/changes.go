package explorer

import (
	"context"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// A Broker makes the changes that the user asks for. Each returns a sentence on what
// it has done, or else an error that says how far it got.
type Broker interface {
	Publish(context.Context, client.Message) (done string, err error)
	// PrepareClearing changes nothing yet. The context must last until the clearing has run.
	PrepareClearing(context.Context, topictree.Scope, topictree.Query) (Clearing, error)
}

// A Clearing is a list of retained messages that waits for the user's answer.
type Clearing interface {
	// Pending returns how many Run would clear, how many have since been replaced, and the first few topics.
	Pending(few int) (count, spared int, first []string)
	Run(context.Context) (done string, err error)
}

// An outcome is how a change has ended.
type outcome struct {
	done string
	err  error
}

// readingTime is the least time that an outcome is on the screen.
const readingTime = 2 * time.Second

// keptOutcomes is how many of the latest are written when the screen has closed.
const keptOutcomes = 100

// Changes runs one change at a time, and remembers the outcomes for when the screen has closed.
type Changes struct {
	running sync.WaitGroup

	mu       sync.Mutex
	underWay string
	outcomes []outcome
	unseen   bool // the last outcome has not been on the screen
}

// start returns a command that gives the change's outcome. The change goes on if the screen closes.
func (c *Changes) start(what string, change func() (string, error)) tea.Cmd {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.underWay = what
	ended := make(chan outcome, 1)
	c.running.Go(func() {
		done, err := change()
		c.record(outcome{done, err})
		ended <- outcome{done, err}
	})
	return func() tea.Msg { return <-ended }
}

func (c *Changes) record(o outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.underWay, c.unseen = "", true
	c.outcomes = append(c.outcomes[max(0, len(c.outcomes)-keptOutcomes+1):], o)
}

func (c *Changes) markSeen() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unseen = false
}

// Wait returns when no change is under way. If the last one failed too late for the
// user to see, it returns that error, and leaves it out of the report.
func (c *Changes) Wait() error {
	c.running.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.outcomes) - 1
	if !c.unseen || c.outcomes[last].err == nil {
		return nil
	}
	err := c.outcomes[last].err
	c.outcomes, c.unseen = c.outcomes[:last], false
	return err
}

// Report writes what has been changed, and what has not.
func (c *Changes) Report(stderr *ui.Output) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.outcomes {
		if o.err != nil {
			stderr.Warn("%s", o.text())
		} else {
			stderr.Status("%s", o.text())
		}
	}
	if c.underWay != "" {
		stderr.Warn("mq ended while it was %s, so that may or may not be done", c.underWay)
	}
}

func (o outcome) text() string {
	if o.err != nil {
		return strings.ReplaceAll(o.err.Error(), "\n", "; ")
	}
	return o.done
}

func (m *model) startChange(what string, change func() (string, error)) tea.Cmd {
	m.underWay, m.remark = what, remark{}
	return m.Changes.start(what, change)
}

func (m *model) endChange(o outcome) tea.Cmd {
	m.underWay, m.clearing = "", nil
	if m.quitting {
		return tea.Quit
	}
	m.Changes.markSeen()
	m.remark = remark{text: o.text(), failed: o.err != nil, succeeded: o.err == nil, notBefore: time.Now().Add(readingTime)}
	if o.err == nil {
		m.draft = nil
	}
	return nil
}

// quit waits for a change that is under way, unless it is asked twice.
func (m *model) quit() tea.Cmd {
	if m.underWay == "" || m.quitting {
		return tea.Quit
	}
	m.quitting = true
	return nil
}
