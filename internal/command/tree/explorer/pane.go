package explorer

import (
	"slices"
	"strings"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
)

// A pane is the state of the lines about the selected row.
type pane struct {
	path   string
	scroll int
	found  int  // the line that n went to, which is below scroll near the end
	raw    bool // the payload is shown as it came
	text   view.Pane

	// series are worked out again only when the topic has had more messages.
	series   []topictree.Series
	messages int64
	// field is the name of the series that is plotted. It carries over to another topic that has it.
	field string
}

func (p *pane) plotted() int {
	return max(0, slices.IndexFunc(p.series, func(s topictree.Series) bool { return s.Name == p.field }))
}

func (m *model) plotNext(step int) {
	p := &m.pane
	n := len(p.series)
	if n == 0 {
		m.remark = remark{text: "nothing to plot: that takes two messages on this topic with a number in them"}
		return
	}
	p.field, p.scroll = p.series[(p.plotted()+n+step)%n].Name, 0
}

// keepPlot stays with the first number that changes, although others may come to rank above it.
func (p *pane) keepPlot() {
	if len(p.series) == 0 {
		return
	}
	s := p.series[p.plotted()]
	if low, high := s.Range(); low < high {
		p.field = s.Name
	}
}

func (p *pane) find(query topictree.Query, step, height int) {
	if p.found < p.scroll || p.found >= p.scroll+height {
		p.found = p.scroll
	}
	p.found = p.text.Find(query, p.found, step)
	p.scroll = p.found - height/3
}

func (m *model) firstTopics(branch string, n int) (topics []topictree.Topic) {
	for row := range m.outline().Rows(branch, nil) {
		if len(topics) == n || row.Path != branch && !strings.HasPrefix(row.Path, branch+"/") {
			break
		}
		if row.Topic != nil && row.Path != branch {
			topics = append(topics, *row.Topic)
		}
	}
	return topics
}

func (m *model) updatePane(row topictree.Row, width, height int) {
	p := &m.pane
	if row.Path != p.path {
		*p = pane{path: row.Path, raw: p.raw, field: p.field}
	}
	s := view.Selection{Row: row, Note: m.oddities.Note(row.Path), Raw: p.raw}
	if row.Topic != nil {
		s.Topic, s.Properties, s.History = m.Tree.Follow(row.Path)
		if t := s.Topic; t.Messages != p.messages {
			p.series, p.messages = topictree.SeriesOf(s.History, t), t.Messages
			p.keepPlot()
		}
		s.Series, s.Plotted = p.series, p.plotted()
	} else {
		s.Below = m.firstTopics(row.Path, height-1)
	}
	p.text.Describe(m.Out, s, width, height)
	p.scroll = max(0, min(p.scroll, p.text.Len()-height))
}
