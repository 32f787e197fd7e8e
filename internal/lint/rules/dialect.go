package rules

import (
	"cmp"
	"errors"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// This file has the rules about what only some brokers do. Both go client by client,
// so that of the findings on one word of a loop, the earliest iteration's is kept.

var limit = &Rule{
	ID:       "limit",
	Severity: model.Error,
	Doc:      "Past a limit of the chosen broker",
	Help: "The broker that --like names limits the levels and bytes of a topic, the subscriptions of a client or " +
		"the length of a client id, and this is past one of them. Shorten it, or use fewer.",
	run: checkLimits,
}

func checkLimits(c *checker) {
	for _, cl := range c.clients {
		for _, s := range cl.subscriptions {
			c.checkText(s, findTooLarge)
		}
		checkSubscriptionCount(c, cl)
		for _, p := range cl.publications {
			c.checkText(p, findTooLarge)
		}
		if refusal := clientIDRefusal(c.like, cl); refusal != nil && refusal.IsLimit {
			c.report(describeRefusal(cl.ID, refusal))
		}
	}
	for _, topic := range c.expected.invalid {
		c.checkText(topic, findTooLarge)
	}
}

func findTooLarge(u *use, p parsedText) *model.Finding {
	if refusal, ok := errors.AsType[*dialect.Refusal](p.err); ok && refusal.IsLimit {
		return describeRefusal(&u.Subject, refusal)
	}
	return nil
}

func checkSubscriptionCount(c *checker, cl *client) {
	if most, count := c.like.MaxSubscriptions, len(cl.distinct); most > 0 && count > most {
		c.report(cl.distinct[most].Finding(0, "%s allows a client %d subscriptions, and this one has %d", c.like.Title, most, count).
			WithFix("cover several with a wildcard, or use more clients"))
	}
	if most, count := c.like.MaxFiltersAtOnce, len(cl.subscriptions); cl.SubscribesAtOnce && most > 0 && count > most {
		c.report(cl.subscriptions[most].
			Finding(0, "%s allows %d filters in one SUBSCRIBE, and this command sends %d", c.like.Title, most, count).
			WithFix("cover several with a wildcard, or split the command"))
	}
}

// clientIDRefusal judges only the known part of the client's id.
func clientIDRefusal(like *dialect.Dialect, cl *client) *dialect.Refusal {
	if cl.ID == nil {
		return nil
	}
	return like.CheckClientID(model.FillUnknowns(cl.ID.Text, ""))
}

func describeRefusal(s *model.Subject, refusal *dialect.Refusal) *model.Finding {
	return s.Finding(0, "%s", refusal.Problem).WithFix("%s", cmp.Or(refusal.Fix, "shorten it"))
}

var unsupported = &Rule{
	ID:       "unsupported",
	Severity: model.Error,
	Doc:      "What the chosen broker refuses or treats differently",
	Help: "The broker that --like names refuses this or treats it differently from the specification. The finding " +
		"says what to use in its place.",
	run: checkSupport,
}

func checkSupport(c *checker) {
	for _, cl := range c.clients {
		for _, s := range cl.subscriptions {
			checkUseSupport(c, s)
			checkSubscriptionSupport(c, cl, s)
		}
		for _, p := range cl.publications {
			checkUseSupport(c, p)
			if refusal := c.like.CheckRetain(p.Text); refusal != nil && p.Retain {
				c.report(describeRefusal(&p.Subject, refusal))
			}
		}
		checkConnectSupport(c, cl)
	}
	for _, topic := range c.expected.invalid {
		c.checkText(topic, findUnsupportedText)
	}
	checkACLSupport(c)
	dotted := indexDottedTopics(c)
	for cl, s := range c.comparedSubscriptions {
		checkRetainedWildcard(c, s)
		checkSkippedParent(c, cl, s)
		checkDottedTopics(c, cl, s, dotted)
	}
}

func findUnsupportedText(u *use, p parsedText) *model.Finding {
	if refusal, ok := errors.AsType[*dialect.Refusal](p.err); ok && !refusal.IsLimit {
		return describeRefusal(&u.Subject, refusal)
	}
	return nil
}

// checkUseSupport makes the checks that are the same for a subscription and for a publish.
func checkUseSupport(c *checker, u *use) {
	c.checkText(u, findUnsupportedText)
	if u.QoS == 2 && c.like.NoQoS2 {
		c.report(u.Finding(0, "%s has no QoS 2", c.like.Title).WithFix("use QoS 1, and handle repeats"))
	}
	if written := u.filter.Pattern(); c.like.RenamesDots && strings.Contains(written, ".") {
		dot, renamed := strings.Index(u.Text, "."), strings.Join(u.filter.Levels(), "/")
		c.report(u.Finding(dot, "%s turns each dot into a slash, so %.120q arrives as %.120q", c.like.Title, written, renamed).
			WithFix("use - or _ in place of the dot"))
	}
}

func checkSubscriptionSupport(c *checker, cl *client, s *use) {
	if s.WantsRetained && c.like.NoRetainedForWildcards && c.asWritten(s).HasWildcard() {
		c.report(s.Finding(0, "%s sends no retained messages to a filter with a wildcard", c.like.Title).
			WithFix("subscribe to each topic by name"))
	}
	if cl.BeforeV5 && c.like.ShareNeedsV5 && c.asWritten(s).Shared() {
		c.report(s.Finding(0, "%s has shared subscriptions only on MQTT 5", c.like.Title).WithFix("add -V 5"))
	}
}

func checkConnectSupport(c *checker, cl *client) {
	if refusal := clientIDRefusal(c.like, cl); refusal != nil && !refusal.IsLimit {
		c.report(describeRefusal(cl.ID, refusal))
	}
	if v := cl.Version; v != nil && c.like.OnlyV311 && !model.HasUnknown(v.Text) && !strings.Contains(v.Text, "311") {
		c.report(v.Finding(0, "%s speaks only MQTT 3.1.1", c.like.Title).WithFix("write -V 311"))
	}
}

// checkRetainedWildcard finds a retained topic that the filter matches, but would not get when it subscribes.
// For a shared filter that is so on every broker, and share-retained reports it.
func checkRetainedWildcard(c *checker, s *use) {
	if !c.like.NoRetainedForWildcards || s.filter.Shared() {
		return
	}
	p := c.counterparts.matchesOf(s.filter).firstRetained
	if written, _ := match.Parse(s.Text); p == nil || !written.HasWildcard() {
		return
	}
	const message = "%.120q on line %d is retained, but %s sends no retained messages to a filter with a wildcard"
	c.report(s.Finding(0, message, p.Text, p.Line, c.like.Title).
		WithFix("subscribe to each retained topic by name").
		WithExample(exampleOf(s.filter, p.filter)))
}

// checkSkippedParent finds a declared topic such as a, which a/# would match on any other broker.
func checkSkippedParent(c *checker, cl *client, s *use) {
	parent, endsInHash := strings.CutSuffix(s.filter.Pattern(), "/"+match.MultiLevel)
	if !c.like.Rules.HashSkipsParent || !endsInHash {
		return
	}
	standard := nearmiss.FromLevels([]string{parent})
	for _, i := range c.counterparts.topics.exact.overlapping(standard) {
		p := c.publications[i]
		example := exampleOf(standard, p.filter)
		if cl.receives(example) {
			continue
		}
		const message = "on %s, # does not match its parent, so this misses %.120q on line %d"
		c.report(s.Finding(len(s.Text)-1, message, c.like.Title, p.Text, p.Line).
			WithFix("subscribe to the parent as well").
			WithExample(example))
		return
	}
}

// indexDottedTopics indexes the declared topics in which a dot ends a level, read as if it did not.
func indexDottedTopics(c *checker) *positionIndex {
	dotted := &positionIndex{}
	if c.counterparts == nil || c.like.Rules.Dots != match.DotsEndLevels {
		return dotted
	}
	for i, p := range c.publications {
		if strings.Contains(p.filter.Pattern(), ".") {
			dotted.add(nearmiss.FromLevels(p.filter.Levels()), i)
		}
	}
	return dotted
}

// checkDottedTopics finds a declared topic that a + would match, if dots did not end levels.
func checkDottedTopics(c *checker, cl *client, s *use, dotted *positionIndex) {
	if dotted.Len() == 0 || s.approximate {
		return
	}
	standard := nearmiss.FromLevels(s.filter.Levels())
	for _, i := range dotted.overlapping(standard) {
		p := c.publications[i]
		example := exampleOf(standard, nearmiss.FromLevels(p.filter.Levels()))
		if cl.receives(example) {
			continue
		}
		const message = "on %s, a dot ends a level and + matches only one, so this misses %.120q on line %d"
		c.report(s.Finding(0, message, c.like.Title, p.Text, p.Line).
			WithFix("use - or _ in place of the topic's dots, or end the filter with #").
			WithExample(example))
		return
	}
}
