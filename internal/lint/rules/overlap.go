package lint

import (
	"slices"

	"example.com/mq/pkg/match"
)

// This file has the rules about how filters stand to each other. They find
// candidates through an index, and never try every pair.

// checkClient checks the subscriptions of one client, alone and together.
func (c *checker) checkClient(subscriptions []*subscription) {
	var distinct, plain []*subscription
	first := map[string]*subscription{}
	for _, s := range subscriptions {
		c.checkSubscription(s)
		if earlier := first[s.Text]; earlier == nil {
			first[s.Text], distinct = s, append(distinct, s)
		} else if s.usable() {
			example, _ := match.Common(s.filter, s.filter)
			c.report(s.find(duplicate, 0, "%.120q is on line %d already, and only the last one's options count", s.Text, earlier.Line).
				fix("remove one of them").proof(example))
		}
	}
	if most := c.like.MaxSubscriptions; most > 0 && len(distinct) > most {
		c.report(distinct[most].find(limit, 0, "%s allows a client %d subscriptions, and this one has %d", c.like.Title, most, len(distinct)).
			fix("cover several with a wildcard, or use more clients"))
	}
	// A group's copy comes on top of the client's own, so only plain filters can stand in for each other.
	for _, s := range distinct {
		if s.usable() && !s.vague && !s.filter.Shared() {
			plain = append(plain, s)
		}
	}
	c.checkCover(plain)
}

func (c *checker) checkCover(all []*subscription) {
	var index match.Index[int]
	for i, s := range all {
		index.Set(s.filter, i)
	}
	// From the last, and dropping each that is reported: of two that cover each
	// other, one must stay.
	var kept []*subscription
	for i, s := range slices.Backward(all) {
		cover := findCover(s.filter, func(topic string) (rivals []*name) {
			for _, j := range slices.Sorted(slices.Values(index.AppendMatches(nil, topic))) {
				if j != i && all[j].qos >= s.qos && (s.noLocal || !all[j].noLocal) {
					rivals = append(rivals, &all[j].name)
				}
			}
			return rivals
		})
		if cover == nil {
			kept = append(kept, s)
		} else {
			index.Delete(s.filter)
			c.report(describeRedundant(s, cover))
		}
	}
	slices.Reverse(kept)
	eachOverlap(kept, func(s, other *subscription, example string) {
		c.report(s.find(overlap, 0, "%.120q shares topics with %.120q on line %d, and some brokers deliver those twice", s.Text, other.Text, other.Line).
			fix("narrow one of them, or join them in one filter").proof(example))
	})
}

// findCover returns rivals that together match all of f, or nil. It asks only for
// those of a topic that is still uncovered, as thousands may overlap f and not help.
func findCover(f match.Filter, rivalsOf func(topic string) []*name) (cover []*name) {
	var filters []match.Filter
	for {
		topic, found := match.Uncovered(f, filters...)
		if !found {
			return cover
		}
		rivals := rivalsOf(topic)
		if len(rivals) == 0 {
			return nil
		}
		for _, rival := range rivals {
			cover, filters = append(cover, rival), append(filters, rival.filter)
		}
	}
}

// eachOverlap pairs each of some different filters with the first one before it that
// shares a topic. Once paired it leaves the index, so no lookup finds it again.
func eachOverlap(all []*subscription, visit func(s, earlier *subscription, example string)) {
	var unpaired match.Index[*subscription]
	for _, s := range all {
		unpaired.Set(s.filter, s)
	}
	for _, earlier := range all {
		unpaired.Delete(earlier.filter)
		for _, s := range unpaired.AppendOverlapping(nil, earlier.filter) {
			unpaired.Delete(s.filter)
			example, _ := match.Common(s.filter, earlier.filter)
			visit(s, earlier, example)
		}
	}
}

func describeRedundant(s *subscription, cover []*name) *Finding {
	example, _ := match.Common(s.filter, s.filter)
	for _, other := range cover {
		if _, more := match.Uncovered(s.filter, other.filter); !more {
			return s.find(redundant, 0, "%.120q adds nothing to %.120q on line %d", s.Text, other.Text, other.Line).fix("remove it").proof(example)
		}
	}
	return s.find(redundant, 0, "%.120q adds nothing to %d other filters together, such as %.120q on line %d", s.Text, len(cover), cover[0].Text, cover[0].Line).
		fix("remove it, or those").proof(example)
}

// checkGroups looks across all the clients of a file, once each has been checked.
func (c *checker) checkGroups(subscriptions []*subscription) {
	byName, seen := map[string][]*subscription{}, map[match.Filter]bool{}
	for _, s := range subscriptions {
		if s.usable() && !s.vague && s.filter.Shared() && !seen[s.filter] {
			byName[s.filter.Group()], seen[s.filter] = append(byName[s.filter.Group()], s), true
		}
	}
	for _, namesakes := range byName {
		eachOverlap(namesakes, func(s, other *subscription, example string) {
			c.report(s.find(shareSplit, 0, "%.120q and %.120q on line %d are two groups despite the one name, so what both match is done twice", s.Text, other.Text, other.Line).
				fix("use exactly the same filter, or ones that share no topic").proof(example))
		})
	}
}
