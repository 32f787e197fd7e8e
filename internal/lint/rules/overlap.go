package rules

import (
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// This file has the rules that compare the filters of one client.

var duplicate = &Rule{
	ID:       "duplicate",
	Severity: model.Warning,
	Doc:      "A filter that a client has twice",
	Help:     "A client's second subscription to a filter replaces its first, options and all. Remove one of them.",
	run:      checkDuplicates,
}

func checkDuplicates(c *checker) {
	for _, cl := range c.clients {
		for _, r := range cl.repeats {
			if s := r.again; s.hasFilter() {
				c.report(s.Finding(0, "%.120q is on line %d already, and only the last one's options count", s.Text, r.first.Line).
					WithFix("remove one of them").
					WithExample(exampleOf(s.filter, s.filter)))
			}
		}
	}
}

var redundant = &Rule{
	ID:       "redundant",
	Severity: model.Warning,
	Doc:      "A filter that the client's others cover",
	Help: "The client's other filters already match every topic of this one, and some brokers then deliver each " +
		"message twice. Remove it.",
	run: checkRedundant,
}

func checkRedundant(c *checker) {
	for _, cl := range c.clients {
		for _, s := range cl.redundancy().covered {
			c.report(describeRedundant(s.use, s.cover).WithExample(exampleOf(s.filter, s.filter)))
		}
	}
}

func describeRedundant(s *use, cover []*use) *model.Finding {
	for _, other := range cover {
		if _, more := match.Uncovered(s.filter, other.filter); !more {
			return s.Finding(0, "%.120q adds nothing to %.120q on line %d", s.Text, other.Text, other.Line).WithFix("remove it")
		}
	}
	const message = "%.120q adds nothing to %d other filters together, such as %.120q on line %d"
	return s.Finding(0, message, s.Text, len(cover), cover[0].Text, cover[0].Line).WithFix("remove it, or those")
}

var overlap = &Rule{
	ID:       "overlap",
	Severity: model.Warning,
	Doc:      "Two filters of a client that share topics",
	Help: "Two filters of one client match some of the same topics, and some brokers deliver those twice. Narrow " +
		"one, or join them.",
	run: checkOverlaps,
}

func checkOverlaps(c *checker) {
	const message = "%.120q shares topics with %.120q on line %d, and some brokers deliver those twice"
	for _, cl := range c.clients {
		eachOverlap(cl.redundancy().needed, func(s, earlier *use) {
			c.report(s.Finding(0, message, s.Text, earlier.Text, earlier.Line).
				WithFix("narrow one of them, or join them in one filter").
				WithExample(exampleOf(s.filter, earlier.filter)))
		})
	}
}

// A redundancy splits the plain filters of a client into those that it needs and those that it could drop.
type redundancy struct {
	needed  []*use
	covered []coveredUse
}

// A coveredUse is a subscription, with others that together match all of its topics.
type coveredUse struct {
	*use
	cover []*use
}

func (cl *client) redundancy() *redundancy {
	if cl.cachedRedundancy == nil {
		// A group's copy comes on top of the client's own, so only plain filters can stand in for each other.
		plain := make([]*use, 0, len(cl.distinct))
		for _, s := range cl.distinct {
			if s.hasExactFilter() && !s.filter.Shared() {
				plain = append(plain, s)
			}
		}
		cl.cachedRedundancy = findRedundancy(plain)
	}
	return cl.cachedRedundancy
}

// findRedundancy goes from the last filter to the first. One that is covered leaves the
// index, so that of two that cover each other the first is kept.
func findRedundancy(all []*use) *redundancy {
	var index match.Index[int]
	for i, s := range all {
		index.Set(s.filter, i)
	}
	r := &redundancy{}
	for i, s := range slices.Backward(all) {
		cover := findCover(s.filter, func(topic string) (others []*use) {
			matches := index.AppendMatches(nil, topic)
			slices.Sort(matches)
			for _, j := range matches {
				if j != i && deliversAsWell(all[j], s) {
					others = append(others, all[j])
				}
			}
			return others
		})
		if cover == nil {
			r.needed = append(r.needed, s)
		} else {
			index.Delete(s.filter)
			r.covered = append(r.covered, coveredUse{s, cover})
		}
	}
	slices.Reverse(r.needed)
	return r
}

// deliversAsWell reports whether the options of other lose nothing that those of s deliver.
func deliversAsWell(other, s *use) bool {
	return other.QoS >= s.QoS && (s.NoLocal || !other.NoLocal)
}

// findCover returns uses that together match all of f, or nil. It asks only for those that
// match a topic that is still uncovered, as thousands may overlap f and not help.
func findCover(f match.Filter, matching func(topic string) []*use) (cover []*use) {
	var filters []match.Filter
	for {
		topic, found := match.Uncovered(f, filters...)
		if !found {
			return cover
		}
		others := matching(topic)
		if len(others) == 0 {
			return nil
		}
		cover = append(cover, others...)
		for _, other := range others {
			filters = append(filters, other.filter)
		}
	}
}

// eachOverlap pairs each of some different filters with the first one before it that
// has a topic in common. Once paired it leaves the index, so no lookup finds it again.
func eachOverlap(all []*use, visit func(s, earlier *use)) {
	var unpaired match.Index[*use]
	for _, s := range all {
		unpaired.Set(s.filter, s)
	}
	for _, earlier := range all {
		unpaired.Delete(earlier.filter)
		for _, s := range unpaired.AppendOverlapping(nil, earlier.filter) {
			unpaired.Delete(s.filter)
			visit(s, earlier)
		}
	}
}
