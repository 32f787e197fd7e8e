package view

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/docker/go-units"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/payload/property"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// A Selection is what the pane describes.
type Selection struct {
	topictree.Row
	Note       string
	Properties *client.Properties
	History    []topictree.Sample
	Series     []topictree.Series
}

// The pane shows this much of one message.
const (
	panePayload        = 16 << 10 // bytes
	paneUserProperties = 50
)

// Pane returns the lines about the selected row.
func Pane(o *ui.Output, s Selection, width int) (lines []string) {
	wrapped := func(text string) []string { return strings.Split(ansi.Hardwrap(text, width, true), "\n") }
	for _, line := range wrapped(levelName(s.Path, 3*width-3)) {
		lines = append(lines, o.Paint(ui.Accent.Bold(true), line))
	}
	if s.Note != "" {
		for line := range strings.SplitSeq(ansi.Wrap("! "+ui.Escape(s.Note), width, ""), "\n") {
			lines = append(lines, o.Paint(ui.Warning, line))
		}
	}
	if s.Branch {
		lines = append(lines, o.Paint(ui.Faint, "branch: "+treeSummary(s.Totals, 0)))
	}
	t := s.Topic
	if t == nil {
		return lines
	}
	facts := []string{
		ui.Count(int(t.Messages), "message", "messages"), formatRate(t.Rate), units.BytesSize(float64(t.Bytes)),
		"last " + t.Arrived.Format(time.TimeOnly),
	}
	line := o.Paint(ui.Faint, strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", "))
	if t.Retained {
		line += " " + o.Paint(ui.Shared, "retained")
	}
	lines = append(lines, line)
	for _, series := range s.Series {
		lines = append(lines, sparkline(o, series, width))
	}
	for _, p := range describeProperties(s.Properties) {
		lines = append(lines, o.Paint(ui.Faint, shortenLong(p[0], width/2)+": ")+shortenLong(p[1], width))
	}
	lines = append(lines, wrapped(strings.ReplaceAll(strings.TrimSuffix(renderPayload(o, t), "\n"), "\t", "    "))...)
	if len(s.History) > 0 {
		lines = append(lines, "", o.Paint(ui.Strong, "earlier"))
	}
	for _, sample := range slices.Backward(s.History) {
		text, _ := preview(&topictree.Topic{Payload: sample.Payload, Size: len(sample.Payload)}, width)
		lines = append(lines, o.Paint(ui.Faint, sample.Arrived.Format("15:04:05.000"))+"  "+text)
	}
	return lines
}

func renderPayload(o *ui.Output, t *topictree.Topic) string {
	switch {
	case t.Omitted:
		text, _ := preview(t, 0)
		return o.Paint(ui.Faint, text)
	case t.Size <= panePayload:
		return o.Payload([]byte(t.Payload))
	}
	start := ui.EscapeBlock(strings.ToValidUTF8(t.Payload[:panePayload], ""))
	if isBinary(t.Payload) {
		start = hex.Dump([]byte(t.Payload[:ui.ShownBinary]))
	}
	return o.Paint(ui.Faint, "the start of "+units.BytesSize(float64(t.Size))) + "\n" + start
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

// sparkline draws as many of the latest values as fit, and their range.
func sparkline(o *ui.Output, s topictree.Series, width int) string {
	const rangeWidth = 22
	label := ""
	if s.Name != "" {
		label = shortenLong(s.Name, width/4) + " "
	}
	values := s.Values[max(0, len(s.Values)-max(width-ansi.StringWidth(label)-rangeWidth, 2)):]
	low := slices.Min(values)
	high := slices.Max(values)
	bars := []rune("▁▂▃▄▅▆▇█")
	var line strings.Builder
	for _, v := range values {
		height := 0.5
		if span := high/2 - low/2; span > 0 { // The difference of halves cannot overflow.
			height = (v/2 - low/2) / span
		}
		line.WriteRune(bars[int(height*float64(len(bars)-1)+0.5)])
	}
	return label + o.Paint(ui.Good, line.String()) + o.Paint(ui.Faint, fmt.Sprintf(" %.6g to %.6g", low, high))
}
