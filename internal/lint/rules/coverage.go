package rules

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/placeholder"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// This file has the rules that compare the filters of a document with the topics that it declares.

var deadFilter = &Rule{
	ID:       "dead-filter",
	Severity: model.Warning,
	Doc:      "A filter that matches no declared topic",
	Help: "No topic that the design declares matches this filter, so it receives nothing. Correct it, or declare " +
		"its publisher.",
	run: checkDeadFilters,
}

func checkDeadFilters(c *checker) {
	for _, s := range c.comparedSubscriptions {
		if c.counterparts.matchesOf(s.filter).found || c.counterparts.topics.hasInvalidNear(s.filter) {
			continue
		}
		if p := nearestTopic(c, s); p != nil {
			example, reason := explainNearMiss(s, p)
			const message = "%.120q matches no declared topic; the nearest is %.120q on line %d, at %s"
			c.report(s.Finding(0, message, s.Text, p.Text, p.Line, reason).
				WithFix("correct whichever of the two is wrong").
				WithExample(example))
			continue
		}
		// A filter under $ needs no declared topic, since the broker itself publishes there.
		if c.document.Scope == model.System && !match.Reserved(s.filter.Pattern()) {
			c.report(s.Finding(0, "%.120q matches no declared topic", s.Text).
				WithFix("declare what publishes there, or remove it").
				WithExample(exampleOf(s.filter, s.filter)))
		}
	}
}

// nearestTopic returns the first declared topic that s only just misses, or nil. One of
// another depth counts only in a whole system: elsewhere it may well be for someone else.
func nearestTopic(c *checker, s *use) *use {
	topics := &c.counterparts.topics
	if near := topics.folded.overlapping(nearmiss.Fold(s.filter)); len(near) > 0 {
		return c.publications[near[0]]
	}
	if c.document.Scope != model.System {
		return nil
	}
	for _, variant := range nearmiss.DepthVariants(s.filter) {
		if near := topics.exact.overlapping(reparse(c.like, variant)); len(near) > 0 {
			return c.publications[near[0]]
		}
	}
	return nil
}

// explainNearMiss returns a topic of p, and why s does not match it. It gives the
// placeholders the values that s asks for, so that the reason is about the real difference.
func explainNearMiss(s, p *use) (example, reason string) {
	levels, wanted := strings.Split(p.Text, "/"), s.filter.Levels()
	for i, level := range levels {
		if !placeholder.In(level) {
			continue
		}
		levels[i] = "x"
		if len(levels) == len(wanted) && match.CheckTopic(wanted[i]) == nil {
			levels[i] = wanted[i]
		}
	}
	example = strings.Join(levels, "/")
	return example, s.filter.Explain(example).Reason
}

var unheardTopic = &Rule{
	ID:       "unheard-topic",
	Severity: model.Warning,
	Doc:      "A declared topic that no filter matches",
	Help: "No filter that the design declares matches this topic, so its messages reach nobody. Correct it, or " +
		"declare its subscriber.",
	run: checkUnheardTopics,
}

func checkUnheardTopics(c *checker) {
	if c.counterparts == nil {
		return
	}
	filters := &c.counterparts.filters
	for _, p := range c.publications {
		if !p.hasFilter() || filters.hasInvalidNear(p.filter) || overlapsAny(&filters.exact.Index, p.filter) {
			continue
		}
		if near := filters.folded.overlapping(nearmiss.Fold(p.filter)); len(near) > 0 {
			s := c.subscriptions[near[0]]
			example, reason := explainNearMiss(s, p)
			c.report(p.Finding(0, "no filter matches %.120q; the nearest is %.120q on line %d, at %s", p.Text, s.Text, s.Line, reason).
				WithFix("correct whichever of the two is wrong").
				WithExample(example))
			continue
		}
		// A topic under $ needs no subscriber, since the broker itself may listen there.
		if c.document.Scope == model.System && !match.Reserved(p.Text) {
			c.report(p.Finding(0, "no filter matches %.120q", p.Text).
				WithFix("declare who subscribes to it, or remove it").
				WithExample(exampleOf(p.filter, p.filter)))
		}
	}
}

var unevenDepth = &Rule{
	ID:       "uneven-depth",
	Severity: model.Warning,
	Doc:      "A topic that a filter misses by one level",
	Help: "A + matches exactly one level, and this topic has one more or fewer than the others that the filter " +
		"takes. Give them all the same depth.",
	run: checkUnevenDepth,
}

// An unevenTopic is a declared topic that fits a variant of a filter with one + more or fewer.
type unevenTopic struct {
	*use
	variant match.Filter
}

// checkUnevenDepth reports a topic once for each filter, however many clients have that
// filter: for the first such client none of whose other filters matches the topic.
func checkUnevenDepth(c *checker) {
	unreported := map[match.Filter][]unevenTopic{}
	for cl, s := range c.comparedSubscriptions {
		if s.approximate {
			continue
		}
		topics, known := unreported[s.filter]
		if !known {
			topics = findUnevenTopics(c, s.filter)
		}
		stillUnreported := topics[:0]
		for _, p := range topics {
			if overlapsAny(cl.filterIndex(), p.filter) {
				stillUnreported = append(stillUnreported, p)
			} else {
				c.report(describeUneven(p, s))
			}
		}
		unreported[s.filter] = stillUnreported
	}
}

func findUnevenTopics(c *checker, f match.Filter) (topics []unevenTopic) {
	for _, variant := range nearmiss.UnevenVariants(f) {
		variant = reparse(c.like, variant)
		for _, i := range c.counterparts.topics.exact.overlapping(variant) {
			p := c.publications[i]
			// All of the topic must fit, since a placeholder could be made to equal any level.
			if _, more := match.Uncovered(p.filter, variant); !more {
				topics = append(topics, unevenTopic{p, variant})
			}
		}
	}
	return topics
}

func describeUneven(p unevenTopic, s *use) *model.Finding {
	how := "more"
	if len(p.variant.Levels()) < len(s.filter.Levels()) {
		how = "fewer"
	}
	const message = "%.120q has one level %s than %.120q on line %d allows for, as + matches exactly one"
	return p.Finding(0, message, p.Text, how, s.Text, s.Line).
		WithFix("give such topics all the same depth, or also subscribe to %.120q", p.variant).
		WithExample(exampleOf(p.variant, p.filter))
}
