package match

import (
	"slices"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/match"
)

// A visitFunc gets each valid topic, and returns whether to go on. It must not keep
// the topic, whose memory the next block of input overwrites.
type visitFunc func(topic string, selected bool) bool

// A selector goes through a list of topics, and decides which are selected.
type selector struct {
	filters []match.Filter
	like    *dialect.Dialect
	invert  bool // select the topics that match no filter
	// maySkip lets run pass over valid topics that are not selected, without visiting or counting them.
	maySkip bool
	visit   visitFunc
	// report gets the error for each invalid topic. Like visit, it must not keep what it gets.
	report func(error)
}

// counts says how many topics of each kind a run saw.
type counts struct{ selected, rejected, invalid int }

func (s *selector) run(topics *lines.List) (counts, error) {
	var n counts
	matches := anyOf(s.filters)
	needed := s.neededBytes()
	for block := range topics.Blocks {
		// A newline is legal in a topic, so a block that is valid as one topic has
		// only valid lines.
		allValid := !s.like.LimitsNames() && match.CheckTopic(block.Text) == nil
		rare := rareByte(needed, block.Text)
		for {
			if allValid && rare != "" {
				block.SkipTo(rare)
			}
			line, found := block.Next()
			if !found {
				break
			}
			if !allValid {
				if err := s.like.CheckTopic(line.Text); err != nil {
					n.invalid++
					s.report(topics.Locate(line, err))
					continue
				}
			}
			selected := matches(line.Text) != s.invert
			if selected {
				n.selected++
			} else {
				n.rejected++
			}
			more := s.visit(line.Text, selected)
			if !more {
				return n, nil
			}
		}
	}
	return n, topics.Err()
}

// anyOf returns a test for a match with any of the filters. It uses an index once
// there are too many to try one by one.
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
