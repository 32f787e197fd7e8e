// Package match runs a list of topics past some filters, as grep does with lines.
package match

import (
	"encoding/json"
	"io"
	"slices"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/match"
)

// A Sieve selects the topics that match any of its filters.
type Sieve struct {
	Filters []match.Filter
	Like    *dialect.Dialect
	Invert  bool // select the topics that match none
	// OnlySelected lets Run leap over other valid topics, without a visit or a count.
	OnlySelected bool
	// Visit gets each valid topic, and returns whether to go on.
	Visit func(topic string, selected bool) bool
	// Invalid gets the error for each other one. Neither may keep what it gets.
	Invalid func(error)
}

// A Tally counts the topics of a run.
type Tally struct{ Selected, Rejected, Invalid int }

// Run sifts the topics.
func (s *Sieve) Run(topics *lines.List) (Tally, error) {
	var tally Tally
	matches, needed := anyOf(s.Filters), s.neededBytes()
	for block := range topics.Blocks {
		// A newline is legal in a topic, so a block that is valid as one topic has
		// only valid lines.
		valid := !s.Like.LimitsNames() && match.CheckTopic(block.Text) == nil
		landmark := rareByte(needed, block.Text)
		for {
			if valid && landmark != "" {
				block.SkipTo(landmark)
			}
			line, found := block.Next()
			if !found {
				break
			}
			if !valid {
				if err := s.Like.CheckTopic(line.Text); err != nil {
					tally.Invalid++
					s.Invalid(topics.Locate(line, err))
					continue
				}
			}
			selected := matches(line.Text) != s.Invert
			if selected {
				tally.Selected++
			} else {
				tally.Rejected++
			}
			if !s.Visit(line.Text, selected) {
				return tally, nil
			}
		}
	}
	return tally, topics.Err()
}

// anyOf uses an index once there are too many filters to try one by one.
func anyOf(filters []match.Filter) func(topic string) bool {
	const few = 4
	if len(filters) == 1 {
		return filters[0].Match
	}
	if len(filters) <= few {
		return func(topic string) bool {
			return slices.ContainsFunc(filters, func(f match.Filter) bool { return f.Match(topic) })
		}
	}
	var index match.Index[struct{}]
	for _, f := range filters {
		index.Set(f, struct{}{})
	}
	return func(topic string) bool { return len(index.AppendMatches(nil, topic)) > 0 }
}

// JSON returns a function that writes one line of JSON for a filter and a topic.
// Errors are left to w, which must keep them as a bufio.Writer does.
func JSON(w io.Writer) func(match.Filter, string) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return func(f match.Filter, topic string) {
		e := f.Explain(topic)
		_ = encoder.Encode(struct {
			Filter string      `json:"filter"`
			Topic  string      `json:"topic"`
			Match  bool        `json:"match"`
			Reason string      `json:"reason"`
			Cause  match.Cause `json:"cause,omitempty"`
		}{f.String(), topic, e.Match, e.Reason, e.Cause})
	}
}
