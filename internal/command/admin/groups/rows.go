package groups

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// sign takes two columns, and serves where there is no colour too.
func (p *picture) sign(u urgency) string {
	switch u {
	case urgent:
		return p.pens.bad.Paint("!") + " "
	case needsAttention:
		return p.pens.warning.Paint("!") + " "
	case doubtful:
		return p.pens.warning.Paint("?") + " "
	}
	return "  "
}

// field is a label and its value, padded so that the next does not move as the value changes.
func (p *picture) field(label, value string, width int) string {
	return p.pens.faint.Paint(label) + " " + ui.Pad(value, width)
}

func (p *picture) drawClient(c adminapi.Client) {
	const kind = "client "
	name := screen.ShortenMiddle(c.ID, max(p.width-len(kind)-2, minNameWidth))
	p.add(p.sign(pressureUrgency(c.Pressure)) + kind + p.pens.strong.Paint(name))
	p.addFields(p.field("queued", p.pens.strong.Paint(p.Stdout.Number(c.Queued)), 0), p.describeHeld(c.InFlight, c.Oldest, 0))
	p.addAdvice("  ", p.clientAdvice(c))
}

func (p *picture) drawGroup(g adminapi.Group, u urgency) {
	members := p.describeMembers(g)
	name := screen.ShortenMiddle(g.Filter, max(p.width-ansi.StringWidth(members)-4, p.width/2, minNameWidth))
	p.add(p.sign(u) + p.pens.group.Paint(name) + "  " + members)
	p.drawFigures(g)
	p.addAdvice("  ", p.groupAdvice(g))
	p.addAdvice("  ", p.allStuckAdvice(g))
	p.drawMembers(g)
}

func (p *picture) countMembers(g adminapi.Group) map[state]int {
	counts := map[state]int{}
	for _, m := range g.Members {
		counts[p.memberState(m)]++
	}
	return counts
}

func (p *picture) describeMembers(g adminapi.Group) string {
	text := ui.Count(len(g.Members), "member", "members")
	counts := p.countMembers(g)
	for _, s := range []state{stuck, silent, offline} {
		if counts[s] > 0 {
			text += fmt.Sprintf(", %d %s", counts[s], s)
		}
	}
	return p.pens.faint.Paint(text)
}

func (p *picture) drawFigures(g adminapi.Group) {
	backlog := p.pens.strong.Paint(p.Stdout.Number(g.Backlog))
	var oldest string
	if g.Backlog > 0 {
		oldest = p.field("oldest", screen.Age(g.Oldest.Duration()), 0)
	}
	if !p.isLive() {
		p.addFields(p.field("backlog", backlog, 0), oldest)
		return
	}
	h := p.histories[g.Filter]
	direction, in, out, drain := p.pens.faint.Paint("measuring"), "…", "…", ""
	if f, isKnown := h.flow(); isKnown {
		direction, in, out, drain = p.describeTrend(g, f), rate(f.in), rate(f.out), p.describeDrain(g, f)
	}
	p.addFields(
		p.field("backlog", backlog, len("999,999")),
		p.sparkline(h)+" "+ui.Pad(direction, len(shrinking)),
		ui.Pad(oldest, len("oldest 59m59s")),
		p.field("in", in, rateWidth)+"  "+p.field("out", out, rateWidth)+"  "+ui.Pad(drain, len("drains in 59m59s")),
	)
}

const (
	minNameWidth = 8
	rateWidth    = len("9999/s")
)

func rate(perSecond float64) string { return cmp.Or(screen.Rate(perSecond), "0/s") }

func (p *picture) sparklineWidth() int { return max(8, min(p.width-50, keptPoints)) }

// sparkline has a bar for each sample, with the latest at the right.
func (p *picture) sparkline(h history) string {
	const leastSpan = 8 // so that a message more or less is one step, and not the whole height
	values := h.backlogs(p.sparklineWidth())
	low := slices.Min(values)
	bars := screen.Bars(values, low, max(slices.Max(values), low+leastSpan), 1)[0]
	return p.pens.faint.Paint(strings.Repeat("·", p.sparklineWidth()-len(values))) + p.pens.accent.Paint(bars)
}

func (p *picture) describeTrend(g adminapi.Group, f flow) string {
	switch {
	case g.Backlog == 0:
		return p.pens.faint.Paint("empty")
	case f.trend == growing:
		return p.pens.warning.Paint(string(f.trend))
	case f.trend == shrinking:
		return p.pens.good.Paint(string(f.trend))
	}
	return string(f.trend)
}

func (p *picture) describeDrain(g adminapi.Group, f flow) string {
	if g.Backlog == 0 {
		return ""
	}
	counts := p.countMembers(g)
	nobodyWorks := counts[ok]+counts[silent] == 0
	// Publishers that wait will fill any room that is made.
	refills := len(g.HeldPublishers) > 0
	if f.trend != shrinking || f.out <= f.in || nobodyWorks || refills {
		return p.pens.warning.Paint("not draining")
	}
	const longest = 999 * 24 * time.Hour
	seconds := min(math.Ceil(float64(g.Backlog)/(f.out-f.in)), longest.Seconds())
	return p.pens.good.Paint("drains in " + screen.Age(time.Duration(seconds)*time.Second))
}

// memberColumns are widths. A bar of zero is left out.
type memberColumns struct{ name, bar, count int }

const stateWidth = len("silent 59m59s")

func (p *picture) drawMembers(g adminapi.Group) {
	members := slices.Clone(g.Members)
	slices.SortStableFunc(members, func(a, b adminapi.Member) int { return cmp.Compare(p.memberUrgency(g, b), p.memberUrgency(g, a)) })
	var c memberColumns
	var delivered float64
	for _, m := range members {
		c.name = max(c.name, ansi.StringWidth(screen.Shorten(m.ID, p.width)))
		c.count = max(c.count, len(p.Stdout.Number(m.InFlight)))
		delivered += p.deliveries(g, m)
	}
	room := p.width - stateWidth - c.count - len("  ! "+"  "+" 100%  "+" unacked, oldest 59m59s")
	c.name = min(c.name, max(room, p.width/3, minNameWidth))
	if spare := room - c.name - 1; spare >= 5 {
		c.bar = min(spare, max(10, p.width/8))
	}
	lastStuck := p.countMembers(g)[stuck] - 1
	for i, m := range members {
		name := ui.Pad(screen.ShortenMiddle(m.ID, c.name), c.name)
		state := ui.Pad(p.describeState(g, m), stateWidth)
		share := p.describeShare(p.deliveries(g, m), delivered, c.bar)
		p.add("  " + p.sign(p.memberUrgency(g, m)) + name + "  " + state + " " + share + "  " + p.describeHeld(m.InFlight, m.Oldest, c.count))
		p.addAdvice("    ", p.memberAdvice(g, m))
		if i == lastStuck {
			p.addSentence("    ", p.pens.faint, "A kick frees QoS 1 messages. Restart the worker to end its hung job.")
		}
	}
}

// deliveries are the recent ones, or in a still picture all since the member joined.
func (p *picture) deliveries(g adminapi.Group, m adminapi.Member) float64 {
	if p.isLive() {
		return p.histories[g.Filter].members[m.ID].recent
	}
	return float64(m.Delivered)
}

func (p *picture) describeState(g adminapi.Group, m adminapi.Member) string {
	s := p.memberState(m)
	switch {
	case s == stuck:
		return p.pens.bad.Paint("STUCK " + screen.Age(m.Silent.Duration()))
	case s == silent:
		return p.pens.warning.Paint("silent " + screen.Age(m.Silent.Duration()))
	case holdsOffline(g, m):
		return p.pens.warning.Paint("OFFLINE")
	case s == offline:
		return p.pens.faint.Paint("offline")
	}
	return p.pens.good.Paint("ok")
}

// describeShare has no figure once the group's last delivery has faded.
func (p *picture) describeShare(part, whole float64, barWidth int) string {
	const faded = 0.05
	share, figure := 0.0, p.pens.faint.Paint("   -")
	if whole >= faded {
		share = part / whole
		figure = fmt.Sprintf("%3.0f%%", 100*share)
	}
	if barWidth == 0 {
		return figure
	}
	filled := int(math.Round(share * float64(barWidth)))
	return p.pens.accent.Paint(strings.Repeat("━", filled)) + p.pens.faint.Paint(strings.Repeat("·", barWidth-filled)) + " " + figure
}

func (p *picture) describeHeld(count int, oldest adminapi.Seconds, width int) string {
	number := fmt.Sprintf("%*s", width, p.Stdout.Number(count))
	if count == 0 {
		return p.pens.faint.Paint(number + " unacked")
	}
	return number + p.pens.faint.Paint(" unacked, oldest ") + screen.Age(oldest.Duration())
}
