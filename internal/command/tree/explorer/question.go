package explorer

import (
	"context"
	"errors"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// pasteGap tells typing from pasting on a terminal that does not mark a paste: pasted keys come sooner.
const pasteGap = 100 * time.Millisecond

// A question asks whether to clear retained messages. Every key but y answers no.
type question struct {
	scope    topictree.Scope
	cancel   context.CancelFunc
	ctx      context.Context
	clearing Clearing // nil while it is being prepared
	// shown is set once the count has been on the screen, and yes while pasteGap runs after a y.
	shown, yes bool
}

type (
	clearingPrepared struct {
		question *question
		clearing Clearing
		err      error
	}
	// yesStoodAlone comes pasteGap after a y.
	yesStoodAlone struct{ question *question }
)

func (m *model) ask(scope topictree.Scope) tea.Cmd {
	q := &question{scope: scope}
	q.ctx, q.cancel = context.WithCancel(m.ctx)
	m.question = q
	query := m.search.query
	return func() tea.Msg {
		clearing, err := m.Broker.PrepareClearing(q.ctx, scope, query)
		return clearingPrepared{q, clearing, err}
	}
}

func (m *model) showQuestion(prepared clearingPrepared) {
	q := m.question
	if q != prepared.question {
		return
	}
	if prepared.err != nil {
		m.dropQuestion(remark{text: "nothing was cleared: " + prepared.err.Error(), failed: true})
		return
	}
	q.clearing = prepared.clearing
	if count, spared, _ := q.clearing.Pending(0); count+spared > 0 {
		return
	}
	text := "nothing is retained " + view.Place(q.scope, m.search.text != "", 200)
	if m.selected.Branch && !q.scope.Branch {
		text += "; X clears the topics below it"
	}
	m.dropQuestion(remark{text: text})
}

func (m *model) dropQuestion(why remark) {
	m.question.cancel()
	m.question, m.remark = nil, why
}

func (m *model) answer(key string) tea.Cmd {
	q := m.question
	switch {
	case q.yes:
		err := errors.New("nothing was cleared: another key came right after the y, as in pasted text")
		m.dropQuestion(remark{text: err.Error(), failed: true})
		m.Changes.record(outcome{err: err})
		m.Changes.markSeen()
	case q.shown && (key == "y" || key == "Y"):
		q.yes = true
		return screen.After(pasteGap, yesStoodAlone{q})
	default:
		m.dropQuestion(remark{text: "nothing was cleared"})
	}
	return nil
}

func (m *model) clear(q *question) tea.Cmd {
	if q != m.question {
		return nil
	}
	m.question, m.clearing = nil, q.clearing
	count, _, _ := q.clearing.Pending(0)
	what := fmt.Sprintf("clearing %s at %.200q", ui.Count(count, "retained message", "retained messages"), q.scope.Path)
	return m.startChange(what, func() (string, error) {
		defer q.cancel()
		return q.clearing.Run(q.ctx)
	})
}

func (m *model) questionState() view.Question {
	q := m.question
	state := view.Question{Scope: q.scope, Searching: m.search.text != "", Ready: q.clearing != nil}
	if state.Ready {
		state.Count, state.Spared, state.First = q.clearing.Pending(view.ListedTopics)
		q.shown = m.layout.Height > 2 // a lower screen has no line for it
	}
	return state
}
