package view

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

const (
	// A pane of at least tallPane lines gets axes, and sparklines of a few other numbers.
	tallPane, otherSeries = 16, 3
	maxPlotHeight         = 8
)

// plot draws one of a topic's numbers over time, with its range and its last value.
func plot(o *ui.Output, all []topictree.Series, plotted, width, paneHeight int) []string {
	if len(all) == 0 {
		return nil
	}
	s := all[plotted]
	lines := plotHeading(o, all, plotted, width)
	if paneHeight < tallPane {
		for _, row := range barRows(s, width, 2) {
			lines = append(lines, o.Paint(ui.Good, row))
		}
		return lines
	}
	lines = append(lines, plotWithAxes(o, s, width, min(paneHeight/4, maxPlotHeight))...)
	for i := 1; i <= min(otherSeries, len(all)-1); i++ {
		lines = append(lines, sparkline(o, all[(plotted+i)%len(all)], width))
	}
	return append(lines, "")
}

func plotHeading(o *ui.Output, all []topictree.Series, plotted, width int) []string {
	s := all[plotted]
	low, high := s.Range()
	first, last := s.Points[0], s.Points[len(s.Points)-1]
	figures := fmt.Sprintf("last %s  min %s  max %s  over %v",
		formatNumber(last.Value), formatNumber(low), formatNumber(high), roundSpan(last.Time.Sub(first.Time)))
	if s.Name == "" && len(all) == 1 {
		return screen.Paragraph(o, ui.Plain, figures, width)
	}
	place := ""
	if len(all) > 1 {
		place = fmt.Sprintf(" (f: %d of %d)", plotted+1, len(all))
	}
	name := o.Paint(ui.Strong, screen.Shorten(s.Name, width-len(place))) + o.Paint(ui.Faint, place)
	wrapped := screen.Paragraph(o, ui.Plain, figures, width)
	return append(screen.JoinIfRoom([]string{name}, wrapped[0], width), wrapped[1:]...)
}

func plotWithAxes(o *ui.Output, s topictree.Series, width, height int) (lines []string) {
	low, high := s.Range()
	labels := make([]string, height)
	labels[0], labels[height-1] = formatNumber(high), formatNumber(low)
	if low == high {
		labels = slices.Insert(make([]string, height-1), height/2, formatNumber(low))
	}
	margin := max(len(formatNumber(low)), len(formatNumber(high)))
	columns := max(width-margin-2, 2)
	for i, row := range barRows(s, columns, height) {
		lines = append(lines, o.Paint(ui.Faint, fmt.Sprintf("%*s │", margin, labels[i]))+o.Paint(ui.Good, row))
	}
	began := s.Points[0].Time.Format(time.TimeOnly)
	ended := s.Points[len(s.Points)-1].Time.Format(time.TimeOnly)
	return append(lines, o.Paint(ui.Faint, ui.Pad("", margin+2)+ui.Pad(began+" ", columns-len(ended))+ended))
}

func sparkline(o *ui.Output, s topictree.Series, width int) string {
	nameWidth, columns := width/3, max(width/3, 2)
	last := formatNumber(s.Points[len(s.Points)-1].Value)
	return ui.Pad(screen.Shorten(s.Name, nameWidth), nameWidth+1) + o.Paint(ui.Faint, barRows(s, columns, 1)[0]) + " " + last
}

// barRows draws a bar for each column of time, from the top row down.
func barRows(s topictree.Series, columns, height int) []string {
	low, high := s.Range()
	return screen.Bars(resample(s.Points, max(columns, 2)), low, high, height)
}

// resample gives each column an equal time. A value holds until the next. Of several in
// one column, the one that moved furthest is drawn, so that a spike shows.
func resample(points []topictree.Point, columns int) (values []float64) {
	began := points[0].Time
	span := max(points[len(points)-1].Time.Sub(began), 1)
	columnOf := func(p topictree.Point) int {
		return int(float64(p.Time.Sub(began)) / float64(span) * float64(columns-1))
	}
	held := points[0].Value
	for column := range columns {
		before, drawn := held, held
		for ; len(points) > 0 && columnOf(points[0]) <= column; points = points[1:] {
			held = points[0].Value
			if math.Abs(held-before) > math.Abs(drawn-before) {
				drawn = held
			}
		}
		values = append(values, drawn)
	}
	return values
}

// formatNumber keeps the digits of a meter's reading or a time, and drops the noise of a float.
func formatNumber(n float64) string {
	if size := math.Abs(n); size >= 1e7 && size < 1e15 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strconv.FormatFloat(n, 'g', 8, 64)
}

func roundSpan(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}
