package rules

import (
	"regexp"
	"strings"
	"sync"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// This file has the rules about shared subscriptions.

var shareNoLocal = &Rule{
	ID:       "share-no-local",
	Severity: model.Error,
	Doc:      "No Local on a shared filter",
	Help: "MQTT 5 forbids the option No Local on a shared subscription, and the broker ends the connection. Remove " +
		"the option.",
	run: checkShareNoLocal,
}

func checkShareNoLocal(c *checker) {
	for _, s := range c.subscriptions {
		if s.NoLocal && c.asWritten(s).Shared() {
			c.report(s.Finding(0, "No Local on a shared filter is a protocol error, and ends the connection").WithFix("remove no-local"))
		}
	}
}

var sharePerInstance = &Rule{
	ID:       "share-per-instance",
	Severity: model.Warning,
	Doc:      "A group name that differs for each instance",
	Help: "Subscribers share the work only if they name the same group. With a host name or a process id in it, " +
		"each instance gets every message. Use one fixed name.",
	run: checkSharePerInstance,
}

// perInstance matches a placeholder for what differs between copies of a program, or a UUID.
var perInstance = sync.OnceValue(func() *regexp.Regexp {
	const (
		names = `host_?name|host|(bash|p)?pid|process_?id|random|uuid(gen)?|pod(_?name)?|instance(_?id)?|client_?id`
		uuid  = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	)
	return regexp.MustCompile(`(?i)[$%{(<]\s*(` + names + `)\b|\$\$|` + uuid + `|` + string(model.UnknownPerInstance))
})

func checkSharePerInstance(c *checker) {
	for _, s := range c.subscriptions {
		if f := c.asWritten(s); f.Shared() && perInstance().MatchString(f.Group()) {
			nameOffset := strings.Index(s.Text, "/") + 1
			c.report(s.Finding(nameOffset, "the group's name differs for each instance, so each is a group of one and gets every message").
				WithFix("give all instances the same group name"))
		}
	}
}

var shareSplit = &Rule{
	ID:       "share-split",
	Severity: model.Warning,
	Doc:      "One group name on different, overlapping filters",
	Help: "A group is its name together with its filter, so one name on two filters makes two groups, and each gets " +
		"a copy. Use exactly the same filter.",
	run:          checkShareSplit,
	perIteration: true,
}

// checkShareSplit looks across all the clients of the document.
func checkShareSplit(c *checker) {
	byGroupName := map[string][]*use{}
	seen := map[match.Filter]bool{}
	for _, s := range c.subscriptions {
		if s.hasExactFilter() && s.filter.Shared() && !seen[s.filter] {
			seen[s.filter] = true
			byGroupName[s.filter.Group()] = append(byGroupName[s.filter.Group()], s)
		}
	}
	const message = "%.120q and %.120q on line %d are two groups despite the one name, so what both match is done twice"
	for _, subscriptions := range byGroupName {
		eachOverlap(subscriptions, func(s, earlier *use) {
			c.report(s.Finding(0, message, s.Text, earlier.Text, earlier.Line).
				WithFix("use exactly the same filter, or ones that share no topic").
				WithExample(exampleOf(s.filter, earlier.filter)))
		})
	}
}

var shareRetained = &Rule{
	ID:       "share-retained",
	Severity: model.Warning,
	Doc:      "A group that will never see retained state",
	Help:     "A broker never sends retained messages to a shared subscription. Read the state with a plain one.",
	run:      checkShareRetained,
}

func checkShareRetained(c *checker) {
	for _, s := range c.comparedSubscriptions {
		if !s.filter.Shared() {
			continue
		}
		if p := c.counterparts.matchesOf(s.filter).firstRetained; p != nil {
			c.report(s.Finding(0, "%.120q on line %d is retained, but a group never gets retained messages", p.Text, p.Line).
				WithFix("read the state with a plain subscription").
				WithExample(exampleOf(s.filter, p.filter)))
		}
	}
}

var shareQoS0 = &Rule{
	ID:       "share-qos0",
	Severity: model.Warning,
	Doc:      "A group with no redelivery",
	Help:     "At QoS 0 a message that a member holds when it dies goes to no other. Subscribe at QoS 1.",
	run:      checkShareQoS0,
}

// checkShareQoS0 is only for documents that declare a design, and not for single calls.
func checkShareQoS0(c *checker) {
	for _, s := range c.comparedSubscriptions {
		if s.filter.Shared() && s.QoS == 0 {
			c.report(s.Finding(0, "at QoS 0, what a member holds when it dies is lost, and goes to no other").
				WithFix("subscribe with qos: 1"))
		}
	}
}
