package topictree

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mq/internal/payload/jsonvalue"
)

// A Series is how a number in a topic's payloads has changed, oldest first.
type Series struct {
	// Name is a field of the JSON, such as "battery.volts" or "metrics[Speed].value", or "" for the payload itself.
	Name   string
	Points []Point
}

// A Point is a number, and when it arrived.
type Point struct {
	Time  time.Time
	Value float64
}

// Range returns the lowest value and the highest.
func (s Series) Range() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, p := range s.Points {
		low, high = min(low, p.Value), max(high, p.Value)
	}
	return low, high
}

// maxSeries bounds the work on a payload that is a long list of numbers.
const maxSeries = 200

// SeriesOf finds the numbers that are in more than one of a topic's messages. Those that
// changed come first, and those that only count or tell the time last.
func SeriesOf(history []Sample, last *Topic) []Series {
	content := last.Content()
	samples := append(slices.Clip(history), Sample{last.Arrived, content, len(content)})
	var all []Series
	places := map[string]int{}
	for _, sample := range samples {
		if sample.Size > len(sample.Content) || sample.Size > followedPayload {
			continue
		}
		findNumbers(sample.Content, func(name string, value float64) {
			at, known := places[name]
			if !known && len(all) == maxSeries {
				return
			}
			if !known {
				at, places[name] = len(all), len(all)
				all = append(all, Series{Name: name})
			}
			all[at].Points = append(all[at].Points, Point{sample.Arrived, value})
		})
	}
	all = slices.DeleteFunc(all, func(s Series) bool { return len(s.Points) < 2 })
	slices.SortStableFunc(all, func(a, b Series) int { return a.rank() - b.rank() })
	return all
}

func (s Series) rank() int {
	switch strings.ToLower(s.Name[strings.LastIndexByte(s.Name, '.')+1:]) {
	case "timestamp", "time", "ts", "seq", "last_seen", "uptimesec", "alias":
		return 2
	}
	if low, high := s.Range(); low == high {
		return 1
	}
	return 0
}

// findNumbers reads a number, with or without a unit after a space, or the fields of JSON.
func findNumbers(content string, found func(name string, value float64)) {
	word, _, _ := strings.Cut(strings.TrimSpace(content), " ")
	if n, isNumber := parseNumber(word); isNumber {
		found("", n)
	} else if value, err := jsonvalue.Parse([]byte(content)); err == nil {
		walkNumbers("", value, found)
	}
}

func parseNumber(text string) (n float64, isNumber bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func walkNumbers(path string, value any, found func(name string, value float64)) {
	switch value := value.(type) {
	case json.Number:
		walkNumbers(path, string(value), found)
	case string: // many devices quote their numbers, and Protobuf does those of 64 bits
		if n, isNumber := parseNumber(value); isNumber {
			found(strings.TrimPrefix(path, "."), n)
		}
	case jsonvalue.Object:
		for _, member := range value {
			walkNumbers(path+"."+member.Name, member.Value, found)
		}
	case []any:
		for i, element := range value {
			walkNumbers(path+"["+labelOf(element, i)+"]", element, found)
		}
	}
}

// labelOf prefers an element's name to its index, since Sparkplug and SenML send
// whichever metrics have changed, in any order.
func labelOf(element any, index int) string {
	object, _ := element.(jsonvalue.Object)
	for _, key := range []string{"name", "n", "alias"} {
		switch label, _ := object.Get(key); label := label.(type) {
		case string:
			return label
		case json.Number:
			if key == "alias" {
				return "alias " + string(label)
			}
		}
	}
	return strconv.Itoa(index)
}
