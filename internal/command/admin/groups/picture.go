package groups

import (
	"bufio"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// A picture is one sample as lines for people, with what needs attention first.
type picture struct {
	Options
	width int
	// histories is nil in a still picture, which has no rates and may have lines wider than the terminal.
	histories    map[string]history
	lastMemberOf map[string]adminapi.Group
	pens         struct{ faint, strong, group, accent, good, warning, bad screen.Pen }

	summary string
	lines   []line
	owner   string // of the lines that are being added
}

type line struct {
	text  string
	owner string // the filter or the client id that it is under
	// A command and the sentence that leads to it are shown whole or not at all.
	// These count their other lines.
	tiedAbove, tiedBelow int
	isCommand            bool
}

func (o Options) newPicture(histories map[string]history, width int) *picture {
	p := &picture{Options: o, width: width, histories: histories}
	p.pens.faint = screen.NewPen(o.Stdout, ui.Faint)
	p.pens.strong = screen.NewPen(o.Stdout, ui.Strong)
	p.pens.group = screen.NewPen(o.Stdout, ui.Shared.Bold(true))
	p.pens.accent = screen.NewPen(o.Stdout, ui.Accent)
	p.pens.good = screen.NewPen(o.Stdout, ui.Good)
	p.pens.warning = screen.NewPen(o.Stdout, ui.Warning)
	p.pens.bad = screen.NewPen(o.Stdout, ui.Error)
	return p
}

func (o Options) draw(s Sample, histories map[string]history, width int) *picture {
	p := o.newPicture(histories, width)
	p.lastMemberOf = lastMembers(s.Groups)
	type card struct {
		urgency urgency
		owner   string
		draw    func()
	}
	var cards []card
	for _, g := range s.Groups {
		u := o.groupUrgency(g)
		cards = append(cards, card{u, g.Filter, func() { p.drawGroup(g, u) }})
	}
	for _, c := range s.FullClients {
		cards = append(cards, card{pressureUrgency(c.Pressure), c.ID, func() { p.drawClient(c) }})
	}
	slices.SortStableFunc(cards, func(a, b card) int { return cmp.Compare(b.urgency, a.urgency) })
	for _, c := range cards {
		p.owner = c.owner
		c.draw()
		p.add("")
	}
	if len(s.Groups) == 0 {
		p.owner = ""
		p.addSentence("", p.pens.faint, "There are no groups. One begins when a client subscribes to $share/NAME/FILTER.")
		p.add("")
	}
	p.lines = p.lines[:len(p.lines)-1]
	p.summary = p.summarize(s)
	return p
}

func (p *picture) isLive() bool { return p.histories != nil }

func (p *picture) summarize(s Sample) string {
	var members, stuckMembers, troubled int
	for _, g := range s.Groups {
		members += len(g.Members)
		stuckMembers += p.countMembers(g)[stuck]
		if p.groupUrgency(g) >= needsAttention {
			troubled++
		}
	}
	var parts []string
	if stuckMembers > 0 {
		parts = append(parts, p.pens.bad.Paint(ui.Count(stuckMembers, "member is stuck", "members are stuck")))
	} else if troubled > 0 {
		parts = append(parts, p.pens.warning.Paint(ui.Count(troubled, "group needs attention", "groups need attention")))
	}
	if len(s.FullClients) > 0 {
		parts = append(parts, p.pens.warning.Paint(ui.Count(len(s.FullClients), "client is full", "clients are full")))
	}
	totals := ui.Count(len(s.Groups), "group", "groups") + ", " + ui.Count(members, "member", "members")
	return strings.Join(append(parts, p.pens.faint.Paint(totals)), "  ")
}

func (p *picture) add(text string) {
	p.lines = append(p.lines, line{text: strings.TrimRight(text, " "), owner: p.owner})
}

// addFields puts as many fields on each line as fit.
func (p *picture) addFields(fields ...string) {
	const indent = "  "
	lines := fields[:1:1]
	for _, field := range fields[1:] {
		lines = screen.JoinIfRoom(lines, field, p.width-len(indent))
	}
	for _, text := range lines {
		if strings.TrimSpace(text) != "" {
			p.add(indent + text)
		}
	}
}

func (p *picture) addSentence(indent string, pen screen.Pen, text string) {
	for _, wrapped := range screen.Wrap(text, p.width-len(indent)) {
		p.add(indent + pen.Paint(wrapped))
	}
}

func (p *picture) addAdvice(indent string, all []advice) {
	for _, a := range all {
		first := len(p.lines)
		if a.text != "" {
			p.addSentence(indent, p.pens.warning, a.text)
		}
		if a.command != nil {
			p.addCommand(indent, a.command)
		}
		for i := first; i < len(p.lines); i++ {
			p.lines[i].tiedAbove, p.lines[i].tiedBelow = i-first, len(p.lines)-1-i
		}
	}
}

// addCommand never cuts a command, since what was left might name another client.
func (p *picture) addCommand(indent string, parts []string) {
	const goesOn = ` \`
	lead := indent + "  "
	lines := []string{strings.Join(parts, " ")}
	if p.isLive() && ansi.StringWidth(lead+lines[0]) > p.width {
		lines = parts
		if slices.ContainsFunc(parts, func(part string) bool { return ansi.StringWidth(lead+part+goesOn) > p.width }) {
			p.addSentence(lead, p.pens.faint, "(The command is too wide. Without --watch it is printed whole.)")
			return
		}
	}
	for i, text := range lines {
		if i < len(lines)-1 {
			text += goesOn
		}
		p.lines = append(p.lines, line{text: lead + p.pens.accent.Paint(text), owner: p.owner, isCommand: true})
	}
}

func (o Options) writePicture(out *bufio.Writer, s Sample) {
	p := o.draw(s, nil, o.Stdout.Width())
	if o.Watch {
		out.WriteString(p.pens.strong.Paint(s.Time.Format(time.TimeOnly)) + "\n")
	}
	for _, l := range p.lines {
		out.WriteString(l.text + "\n")
	}
	if len(s.Groups) > 0 {
		out.WriteString("\n" + p.summary + "\n")
	}
	if o.Watch {
		out.WriteString("\n")
	}
}
