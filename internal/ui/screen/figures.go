package screen

import (
	"fmt"
	"strings"
	"time"
)

// Rate writes a number of messages a second in a few columns, or nothing for none.
func Rate(perSecond float64) string {
	switch {
	case perSecond == 0:
		return ""
	case perSecond < 0.1:
		return "<0.1/s"
	case perSecond < 9.95:
		return fmt.Sprintf("%.1f/s", perSecond)
	case perSecond < 9999.5:
		return fmt.Sprintf("%.0f/s", perSecond)
	}
	return fmt.Sprintf("%.0fk/s", perSecond/1000)
}

// Bars draws a bar for each value, in rows from the top down. The shortest is for low and the tallest for high.
func Bars(values []float64, low, high float64, height int) (rows []string) {
	const eighths = 8
	var levels []int
	for _, value := range values {
		share := 0.5
		if span := high/2 - low/2; span > 0 { // The difference of halves cannot overflow.
			share = (value/2 - low/2) / span
		}
		levels = append(levels, 1+int(share*float64(height*eighths-1)))
	}
	glyphs := []rune(" ▁▂▃▄▅▆▇█")
	for row := height - 1; row >= 0; row-- {
		var line strings.Builder
		for _, level := range levels {
			line.WriteRune(glyphs[max(0, min(level-row*eighths, eighths))])
		}
		rows = append(rows, line.String())
	}
	return rows
}

// Age writes a time in at most six columns, with no more detail than a glance can use.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Second:
		return fmt.Sprintf("0.%ds", d/(time.Second/10))
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < 2*day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd", d/day)
}
