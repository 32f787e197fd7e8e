package forward

import (
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// A Route is a subscription whose messages go to the other side. There, a topic has
// Add in place of Strip, with which the filter's pattern must start.
type Route struct {
	Filter     match.Filter
	QoS        byte
	Strip, Add string
}

// rename returns a topic's name on the other side.
func (r Route) rename(topic string) string {
	rest, hasPrefix := strings.CutPrefix(topic, r.Strip)
	if !hasPrefix && r.Add != "" && topic+"/" == r.Strip { // a/# matches a too
		return strings.TrimSuffix(r.Add, "/")
	}
	return r.Add + rest
}

// Reverse returns the route that takes the same topics back. It fails if no filter
// describes them, as when Add ends within a level that the filter has a wildcard for.
func (r Route) Reverse() (Route, error) {
	filter, err := match.Parse(r.rename(r.Filter.Pattern()))
	return Route{Filter: filter, QoS: r.QoS, Strip: r.Add, Add: r.Strip}, err
}

// image returns a filter that matches at least the topics that the route publishes to.
func (r Route) image() match.Filter {
	back, err := r.Reverse()
	if err == nil {
		return back.Filter
	}
	wholeLevels := r.Add[:strings.LastIndexByte(r.Add, '/')+1]
	if wider, err := match.Parse(wholeLevels + "#"); err == nil {
		return wider
	}
	return match.MustParse("#")
}

// Feeds returns a topic that one of the first routes publishes to and one of the second
// subscribes to, if there is such a topic.
func Feeds(publishing, subscribing []Route) (topic string, found bool) {
	for _, p := range publishing {
		image := p.image()
		for _, s := range subscribing {
			if topic, found := match.Common(image, s.Filter); found {
				return topic, true
			}
		}
	}
	return "", false
}

// routeFor returns the first route that matches a topic.
func routeFor(routes []Route, topic string) (r Route, found bool) {
	for i := range routes {
		if routes[i].Filter.Match(topic) {
			return routes[i], true
		}
	}
	return Route{}, false
}

// withoutCovered leaves out each route whose messages another brings already. A broker
// may send a copy for each subscription, and the bridge would forward them all.
func withoutCovered(routes []Route) (needed []Route) {
	for _, r := range routes {
		if slices.ContainsFunc(needed, func(kept Route) bool { return kept.covers(r) }) {
			continue
		}
		needed = append(slices.DeleteFunc(needed, r.covers), r)
	}
	return needed
}

func (r Route) covers(other Route) bool {
	if r.Strip != other.Strip || r.Add != other.Add || r.QoS < other.QoS || r.Filter.Shared() || other.Filter.Shared() {
		return false
	}
	_, hasMore := match.Uncovered(other.Filter, r.Filter)
	return !hasMore
}
