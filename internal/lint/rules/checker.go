package rules

import (
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/pkg/match"
)

// A checker is what a rule runs on: one document with its uses parsed, and the findings so far.
type checker struct {
	document *model.Document
	like     *dialect.Dialect

	// uses has every use whose text is to be judged. The lists after it sort the same uses by their purpose.
	uses          []*use
	clients       []*client
	subscriptions []*use // of all the clients
	publications  []*use // of all the clients
	aclSections   [][]aclRule
	artemisTopics []*use

	// groupRules are the access rules on a shared filter. They apply to no topic, so they are in no other list.
	groupRules []*model.Use
	// counterparts is nil unless the document's scope lets its topics be compared with its filters.
	counterparts *counterparts
	// cachedUnowned is worked out on demand, by the method unownedRules.
	cachedUnowned *unownedRules
	// expected is filled in by publishExpected.
	expected expected

	rule     *Rule // the one that is running
	findings []*model.Finding
}

// A client is a [model.Client] with its uses parsed.
type client struct {
	*model.Client
	subscriptions []*use
	publications  []*use

	// distinct is the subscriptions without those that repeat the text of an earlier one.
	distinct []*use
	repeats  []repeat

	// These are worked out on demand, by the methods redundancy and filterIndex.
	cachedRedundancy *redundancy
	cachedIndex      *match.Index[struct{}]
}

// A repeat is a subscription with the same text as an earlier one of its client.
type repeat struct{ first, again *use }

func newChecker(document *model.Document, like *dialect.Dialect) *checker {
	c := &checker{document: document, like: like}
	for _, client := range document.Clients {
		c.addClient(client)
	}
	for _, section := range document.ACLSections {
		var rules []aclRule
		for _, rule := range section {
			u := c.addAccessRule(&rule.Use)
			if u != nil {
				rules = append(rules, aclRule{u, rule.Access, rule.Pattern})
			}
		}
		c.aclSections = append(c.aclSections, rules)
	}
	c.addPolicy(document.Policy)
	for _, topic := range document.Artemis.Topics {
		u := c.addAccessRule(topic)
		if u != nil {
			c.artemisTopics = append(c.artemisTopics, u)
		}
	}
	if document.Scope != model.Fragment {
		c.counterparts = newCounterparts(like, c.publications, c.subscriptions)
	}
	return c
}

func (c *checker) addClient(written *model.Client) {
	cl := &client{Client: written}
	uses := make([]use, len(written.Uses))
	c.uses = slices.Grow(c.uses, len(uses))
	for i := range uses {
		u := &uses[i]
		*u = parseUse(c.like, written.Uses[i])
		c.uses = append(c.uses, u)
		switch u.Role {
		case model.Subscribe:
			cl.subscriptions = append(cl.subscriptions, u)
		case model.Publish:
			cl.publications = append(cl.publications, u)
		}
	}
	cl.distinct, cl.repeats = splitRepeats(cl.subscriptions)
	if cl.MayRepeat {
		cl.repeats = nil
	}
	c.clients = append(c.clients, cl)
	c.subscriptions = append(c.subscriptions, cl.subscriptions...)
	c.publications = append(c.publications, cl.publications...)
}

func splitRepeats(subscriptions []*use) (distinct []*use, repeats []repeat) {
	byText := map[string]*use{}
	for _, s := range subscriptions {
		if first, seen := byText[s.Text]; seen {
			repeats = append(repeats, repeat{first: first, again: s})
		} else {
			byText[s.Text] = s
			distinct = append(distinct, s)
		}
	}
	return distinct, repeats
}

// addAccessRule returns the parsed filter of an access rule, or nil if the rule can apply to no topic.
func (c *checker) addAccessRule(written *model.Use) *use {
	if c.like.Rules.NamesGroup(written.Text) {
		c.groupRules = append(c.groupRules, written)
		return nil
	}
	u := parseUse(c.like, written)
	c.uses = append(c.uses, &u)
	if !u.hasFilter() {
		return nil
	}
	return &u
}

// filterIndex returns an index of the client's filters.
func (cl *client) filterIndex() *match.Index[struct{}] {
	if cl.cachedIndex == nil {
		cl.cachedIndex = &match.Index[struct{}]{}
		for _, s := range cl.subscriptions {
			cl.cachedIndex.Set(s.filter, struct{}{})
		}
	}
	return cl.cachedIndex
}

// receives reports whether one of the client's filters matches a topic.
func (cl *client) receives(topic string) bool {
	return len(cl.filterIndex().AppendMatches(nil, topic)) > 0
}

// report adds a finding of the running rule.
func (c *checker) report(f *model.Finding) {
	f.Rule, f.Severity = c.rule.ID, c.rule.Severity
	c.findings = append(c.findings, f)
}

// exampleOf returns a topic that two filters both match.
func exampleOf(a, b match.Filter) string {
	topic, _ := match.Common(a, b)
	return topic
}
