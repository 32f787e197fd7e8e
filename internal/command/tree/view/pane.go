package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/docker/go-units"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/payload/property"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
	"example.com/mq/pkg/client"
)

// A Selection is what the pane describes.
type Selection struct {
	topictree.Row
	Note       string
	Raw        bool // the payload is shown as it came
	Properties *client.Properties
	History    []topictree.Sample
	Series     []topictree.Series
	Plotted    int // an index into Series
	// Below has the first topics of a branch that is no topic itself.
	Below []topictree.Topic
}

// The pane shows this much of one message.
const (
	paneText, paneBinary = 1 << 20, 4 << 10 // bytes
	paneUserProperties   = 50
)

// A Pane is the lines about the selected row. A payload may have many thousands of
// them, so those are kept from frame to frame, and get their colours only on the screen.
type Pane struct {
	head, tail []string
	payload    payloadText
}

type payloadText struct {
	content string
	width   int
	kind    string // such as "text" or "image/jpeg"
	lines   []string
}

// Describe fills the pane, for a space of some size.
func (p *Pane) Describe(o *ui.Output, s Selection, width, height int) {
	p.head, p.tail = nil, nil
	for _, line := range hardWrap(levelName(s.Path, 3*width-3), width) {
		p.head = append(p.head, o.Paint(ui.Accent.Bold(true), line))
	}
	if s.Note != "" {
		p.head = append(p.head, screen.Paragraph(o, ui.Warning, "! "+s.Note, width)...)
	}
	if s.Branch {
		p.head = screen.JoinIfRoom(p.head, o.Paint(ui.Faint, "branch: "+treeSummary(s.Totals, 0)), width)
	}
	t := s.Topic
	if t == nil {
		p.payload, p.tail = payloadText{}, branchLines(o, s, width)
		return
	}
	p.setPayload(t, s.Raw, width)
	p.head = append(p.head, p.facts(o, t, s.Raw, width)...)
	if t.Superseded {
		p.head = append(p.head, screen.Paragraph(o, ui.Warning, "a later message did not match --where", width)...)
	}
	if t.Decoding.Error != "" {
		p.head = append(p.head, screen.Paragraph(o, ui.Warning, t.Decoding.Error, width)...)
	}
	p.head = append(p.head, plot(o, s.Series, s.Plotted, width, height)...)
	for _, pair := range describeProperties(s.Properties) {
		p.head = append(p.head, o.Paint(ui.Faint, screen.Shorten(pair[0], width/2)+": ")+screen.Shorten(pair[1], width))
	}
	if len(s.History) > 0 {
		p.tail = []string{"", o.Paint(ui.Strong, "earlier")}
	}
	for _, sample := range slices.Backward(s.History) {
		text, _ := preview(sample.Content, sample.Size, width)
		p.tail = append(p.tail, o.Paint(ui.Faint, sample.Arrived.Format("15:04:05.000"))+"  "+text)
	}
}

func (p *Pane) facts(o *ui.Output, t *topictree.Topic, raw bool, width int) []string {
	facts := []string{
		ui.Count(int(t.Messages), "message", "messages"), screen.Rate(t.Rate), units.BytesSize(float64(t.Bytes)),
		"last " + t.Arrived.Format(time.TimeOnly),
	}
	line := o.Paint(ui.Faint, strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", "))
	format := o.Paint(ui.Accent, cmp.Or(t.Decoding.Format, p.payload.kind))
	switch {
	case t.Decoding.JSON == "" || t.Decoding.Format == "json":
	case raw:
		format += o.Paint(ui.Faint, ", raw (r decodes)")
	default:
		format += o.Paint(ui.Faint, ", decoded")
	}
	switch {
	case t.Retained && t.HidesRetained:
		format = o.Paint(ui.Shared, "live, on a retained topic") + " " + format
	case t.Retained:
		format = o.Paint(ui.Shared, "retained") + " " + format
	}
	return screen.JoinIfRoom([]string{line}, format, width)
}

// branchLines list the first topics of a branch, which shows what a folded one holds.
func branchLines(o *ui.Output, s Selection, width int) (lines []string) {
	var names []string
	widest := 0
	for _, t := range s.Below {
		name := screen.ShortenStart(levelName(t.Name[len(s.Path)+1:], 4*width), width*3/5) // neighbours differ at the end
		names, widest = append(names, name), max(widest, ansi.StringWidth(name))
	}
	styles := newRowStyles(o)
	for i, t := range s.Below {
		content := rowContent(styles, TreeRow{Row: topictree.Row{Topic: &t}}, width)
		lines = append(lines, styles.faint.Paint(ui.Pad(names[i], widest+2))+content)
	}
	return lines
}

func (p *Pane) setPayload(t *topictree.Topic, raw bool, width int) {
	if t.Omitted {
		p.payload = payloadText{lines: []string{notKept(t)}}
		return
	}
	content := t.Content()
	if raw {
		content = t.Payload
	}
	if content == p.payload.content && width == p.payload.width {
		return
	}
	text, kind := renderPayload(content, width)
	p.payload = payloadText{content: content, width: width, kind: kind}
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    "), "\n") {
		if len(line) <= width {
			p.payload.lines = append(p.payload.lines, line)
		} else {
			p.payload.lines = append(p.payload.lines, hardWrap(line, width)...)
		}
	}
}

// renderPayload returns escaped text without colours, and what the payload looks like.
func renderPayload(content string, width int) (text, kind string) {
	cut := func(limit int) string {
		if len(content) <= limit {
			return ""
		}
		return "the start of " + units.BytesSize(float64(len(content))) + "\n"
	}
	if isBinary(content) {
		start := []byte(content[:min(len(content), paneBinary)])
		kind = http.DetectContentType(start)
		if !strings.HasPrefix(kind, "image/") {
			kind = "binary"
		}
		return cut(paneBinary) + dump(start, width), kind
	}
	if len(content) > paneText {
		return cut(paneText) + ui.EscapeBlock(strings.ToValidUTF8(content[:paneText], "")), "text"
	}
	payload := []byte(content)
	kind = "text"
	if json.Valid(payload) && strings.ContainsAny(content, "{[") {
		kind = "json"
	}
	return new(ui.Output).Payload(payload), kind
}

// Len returns the number of lines.
func (p *Pane) Len() int { return len(p.head) + len(p.payload.lines) + len(p.tail) }

// Lines returns up to height lines. Those of the payload that hold the query's text stand out.
func (p *Pane) Lines(o *ui.Output, query topictree.Query, from, height int) (lines []string) {
	for i := from; i < min(from+height, p.Len()); i++ {
		inPayload := i - len(p.head)
		switch {
		case inPayload < 0:
			lines = append(lines, p.head[i])
		case inPayload < len(p.payload.lines):
			lines = append(lines, p.payload.paint(o, query, p.payload.lines[inPayload]))
		default:
			lines = append(lines, p.tail[inPayload-len(p.payload.lines)])
		}
	}
	return lines
}

func (t *payloadText) paint(o *ui.Output, query topictree.Query, line string) string {
	text := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(text)]
	if query.IsIn(line) {
		return indent + o.Paint(ui.Warning.Reverse(true), text)
	}
	if key, err := strconv.QuotedPrefix(text); t.kind == "json" && err == nil && strings.HasPrefix(text[len(key):], ":") {
		return indent + o.Paint(ui.Good, key) + text[len(key):]
	}
	return line
}

// Find returns the next line of the payload that holds the query's text, going round
// at the end. step is 1 or -1. If there is none, it returns from.
func (p *Pane) Find(query topictree.Query, from, step int) int {
	for n := 1; n <= p.Len(); n++ {
		i := (from + p.Len() + n*step) % p.Len()
		if at := i - len(p.head); at >= 0 && at < len(p.payload.lines) && query.IsIn(p.payload.lines[at]) {
			return i
		}
	}
	return from
}

// describeProperties returns names and values, with the names of -D.
func describeProperties(p *client.Properties) (pairs [][2]string) {
	if p == nil {
		return nil
	}
	add := func(id wire.Property, value string) {
		if value != "" {
			pairs = append(pairs, [2]string{property.Name(id), value})
		}
	}
	add(wire.ContentType, p.ContentType)
	if p.PayloadFormat != nil {
		add(wire.PayloadFormat, fmt.Sprint(*p.PayloadFormat))
	}
	if p.MessageExpiry != nil {
		add(wire.MessageExpiry, fmt.Sprint(*p.MessageExpiry))
	}
	add(wire.ResponseTopic, p.ResponseTopic)
	add(wire.CorrelationData, string(p.CorrelationData))
	for _, user := range p.User[:min(len(p.User), paneUserProperties)] {
		add(wire.UserProperty, user.Name+" = "+user.Value)
	}
	if more := len(p.User) - paneUserProperties; more > 0 {
		add(wire.UserProperty, fmt.Sprintf("… and %d more", more))
	}
	return pairs
}
