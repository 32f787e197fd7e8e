package groups

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// A View is the screen of --watch. It works out rates and shares from the samples that it is given.
type View struct {
	options    Options
	latest     Sample
	answeredAt time.Time
	histories  map[string]history

	width, height int
	above         int      // lines that have scrolled off
	picture       *picture // nil when it must be drawn again
}

// NewView returns a view that has its first sample, and no size yet.
func NewView(o Options, first Sample) *View {
	v := &View{options: o}
	v.Add(first)
	return v
}

// Add shows a new sample. One that failed ends all histories, since the broker may be another afterwards.
func (v *View) Add(s Sample) {
	histories := make(map[string]history, len(s.Groups))
	if s.Err == nil {
		v.answeredAt = s.Time
		for _, g := range s.Groups {
			histories[g.Filter] = v.histories[g.Filter].extended(s.Time, g)
		}
	}
	v.latest, v.histories, v.picture = s, histories, nil
}

// Withhold takes the figures off the screen until the next sample, because they are no longer current.
func (v *View) Withhold(reason error) {
	if v.latest.Err == nil {
		v.latest, v.picture = Sample{Err: reason}, nil
	}
}

// Resize sets the size of the window.
func (v *View) Resize(width, height int) { v.width, v.height, v.picture = width, height, nil }

// Scroll acts on a key, by its name in Bubble Tea.
func (v *View) Scroll(key string) { screen.Scroll(&v.above, key, v.bodyHeight()) }

// bodyHeight leaves room for the title and the keys, and for a gap if there is plenty.
func (v *View) bodyHeight() int { return max(v.height-2-v.gap(), 1) }

func (v *View) gap() int { return min(v.height/16, 1) }

// Screen draws the whole window.
func (v *View) Screen() string {
	if v.picture == nil {
		v.picture = v.draw()
	}
	title := v.picture.summary
	if v.latest.Err == nil {
		title = v.spread(title, v.options.Socket.Path()+"  "+v.latest.Time.Format(time.TimeOnly), v.latest.Time.Format(time.TimeOnly))
	}
	body := v.body()
	lines := slices.Concat([]string{title}, make([]string, v.gap()), screen.Resize(body, v.bodyHeight()), []string{v.keys(len(body))})
	return screen.Frame(lines, v.width, v.height)
}

func (v *View) draw() *picture {
	if v.latest.Err == nil {
		return v.options.draw(v.latest, v.histories, v.width)
	}
	p := v.options.newPicture(v.histories, v.width)
	headline := "No answer from the broker"
	if refusal, isRefusal := errors.AsType[*adminapi.Error](v.latest.Err); isRefusal && refusal.Code == adminapi.CodeNotFound {
		headline = "The group is gone"
	}
	p.summary = p.pens.bad.Paint(headline)
	p.addSentence("", screen.Pen{}, v.latest.Err.Error())
	p.add("")
	p.addSentence("", p.pens.faint, fmt.Sprintf("The last figures were from %s. Trying again every %v.",
		v.answeredAt.Format(time.TimeOnly), v.options.Interval))
	return p
}

// body leaves out a command whose other lines, or whose warning, are off the screen.
func (v *View) body() (lines []string) {
	all := v.picture.lines
	v.above = max(0, min(v.above, len(all)-v.bodyHeight()))
	shown := all[v.above:min(v.above+v.bodyHeight(), len(all))]
	for i, l := range shown {
		if l.isCommand && (l.tiedAbove > i || i+l.tiedBelow >= len(shown)) {
			l.text = v.picture.pens.faint.Paint("      …")
		}
		lines = append(lines, l.text)
	}
	return lines
}

func (v *View) keys(shown int) string {
	all, faint := v.picture.lines, v.picture.pens.faint
	if shown == len(all) {
		return faint.Paint("q quit")
	}
	place := fmt.Sprintf("lines %d-%d of %d", v.above+1, v.above+shown, len(all))
	inFull := place
	if v.above > 0 && all[v.above].owner == all[v.above-1].owner {
		inFull = "in " + screen.ShortenMiddle(all[v.above].owner, v.width/3) + "  " + place
	}
	return v.spread(faint.Paint("q quit  ↑↓ PgUp PgDn scroll"), inFull, place)
}

// spread adds at the right edge of a line the first of some texts that there is room for.
func (v *View) spread(left string, choices ...string) string {
	for _, right := range choices {
		right = ui.Escape(right)
		if room := v.width - ansi.StringWidth(right); room >= ansi.StringWidth(left)+2 {
			return ui.Pad(left, room) + v.picture.pens.faint.Paint(right)
		}
	}
	return left
}
