package topictree

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Series is how a number in a topic's payloads has changed, oldest first.
type Series struct {
	Name   string // a field of a JSON object, such as "battery.volts", or "" for the payload itself
	Values []float64
}

const maxSeries = 4

// SeriesOf finds the numbers that are in the last of some payloads and in an
// earlier one. Those that changed come first.
func SeriesOf(history []Sample, last string) []Series {
	latest := numbers(last)
	values := map[string][]float64{}
	for _, sample := range history {
		for name, n := range numbers(sample.Payload) {
			if _, found := latest[name]; found {
				values[name] = append(values[name], n)
			}
		}
	}
	var changing, steady []Series
	for _, name := range slices.Sorted(maps.Keys(values)) {
		s := Series{name, append(values[name], latest[name])}
		if slices.Min(s.Values) < slices.Max(s.Values) {
			changing = append(changing, s)
		} else {
			steady = append(steady, s)
		}
	}
	return append(changing, steady...)[:min(len(values), maxSeries)]
}

// numbers reads a number, with or without a unit after a space, or the fields of a JSON object.
func numbers(payload string) map[string]float64 {
	if len(payload) > historyPayload {
		return nil
	}
	word, _, _ := strings.Cut(strings.TrimSpace(payload), " ")
	if n, err := strconv.ParseFloat(word, 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
		return map[string]float64{"": n}
	}
	var object map[string]any
	if err := json.Unmarshal([]byte(payload), &object); err != nil {
		return nil
	}
	found := map[string]float64{}
	collectNumbers(found, "", object)
	return found
}

func collectNumbers(found map[string]float64, prefix string, object map[string]any) {
	for name, value := range object {
		switch value := value.(type) {
		case float64:
			found[prefix+name] = value
		case map[string]any:
			collectNumbers(found, prefix+name+".", value)
		}
	}
}
