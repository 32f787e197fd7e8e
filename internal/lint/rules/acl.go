package rules

import (
	"fmt"
	"slices"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// This file has the rules about access: what an ACL denies a client, and mistakes in the ACL itself.

var aclDenied = &Rule{
	ID:       "acl-denied",
	Severity: model.Error,
	Doc:      "A publish or subscription that the ACL blocks",
	Help: "The ACL blocks all or part of what a client publishes or subscribes to, and brokers often do so in " +
		"silence. Narrow the topic, or grant it.",
	run: checkDenied,
}

func checkDenied(c *checker) {
	if !c.document.HasACL {
		checkDefaultACL(c)
	}
	if list := c.document.ACL; list != nil {
		for _, cl := range c.clients {
			user := userOf(list, cl)
			checkPolicy(c, list.Policy(c.like.Rules, user, acl.Read), user, "read", cl.subscriptions)
			checkPolicy(c, list.Policy(c.like.Rules, user, acl.Write), user, "write", cl.publications)
		}
	}
}

func checkDefaultACL(c *checker) {
	for _, s := range c.subscriptions {
		if refusal := c.like.CheckDefaultACL(c.asWritten(s)); refusal != nil {
			c.report(describeRefusal(&s.Subject, refusal))
		}
	}
}

// userOf returns the client's user, or else its name if the ACL has rules for that, or else "".
func userOf(list *acl.List, cl *client) string {
	if cl.User == "" && len(list.RulesOf(cl.Name)) > 0 {
		return cl.Name
	}
	return cl.User
}

func checkPolicy(c *checker, policy *acl.Policy, user, verb string, uses []*use) {
	for _, u := range uses {
		if !u.hasFilter() {
			continue
		}
		example, blocked := policy.Blocks(u.filter)
		if !blocked {
			continue
		}
		how := "any"
		if policy.Allows(u.filter) {
			// The part that is allowed may be all that a placeholder really stands for.
			if u.approximate {
				continue
			}
			how = "all"
		}
		c.report(u.Finding(0, "the ACL does not let %s %s %s of %.120q", describeUser(user), verb, how, u.Text).
			WithFix("narrow it, or change the ACL so that it grants %.120q", u.filter.Pattern()).
			WithExample(example))
	}
}

func describeUser(user string) string {
	if user == "" {
		return "an anonymous client"
	}
	return fmt.Sprintf("the user %.120q", user)
}

var aclShare = &Rule{
	ID:       "acl-share",
	Severity: model.Warning,
	Doc:      "An ACL rule on a shared filter",
	Help: "A broker checks access on the real topic, so a rule on a $share/ string grants and denies nothing. Write " +
		"the rule on the topic that is published.",
	run: checkGroupRules,
}

func checkGroupRules(c *checker) {
	for _, rule := range c.groupRules {
		f := rule.Finding(0, "rules apply to the real topic, so one on %.120q grants and denies nothing", rule.Text)
		if shared, err := c.like.Rules.Parse(rule.Text); err == nil {
			c.report(f.WithFix("write the rule on %.120q", shared.Pattern()))
		} else {
			c.report(f.WithFix("write the rule on the topic that is published"))
		}
	}
}

var aclShadowed = &Rule{
	ID:       "acl-shadowed",
	Severity: model.Warning,
	Doc:      "An ACL rule that can never take effect",
	Help:     "A denial or an earlier rule already decides every topic of this rule. Remove it, or narrow the other.",
	run:      checkShadowed,
}

func checkShadowed(c *checker) {
	for _, section := range c.aclSections {
		// Rules that lack their user lines cover each other only for that reason, which acl-no-users reports.
		if len(section) > 0 && !section[0].isPattern && c.unownedRules().lackUsers {
			continue
		}
		eachShadowed(section, func(r aclRule, by *use, denied bool) {
			c.report(describeShadowed(r, by, denied).WithExample(exampleOf(r.filter, by.filter)))
		})
	}
}

// An aclRule is a [model.ACLRule] with a valid filter.
type aclRule struct {
	*use
	access    acl.Access
	isPattern bool
}

// kinds splits a rule that grants both reading and writing into the two.
func (r aclRule) kinds() []acl.Access {
	if r.access == acl.Read|acl.Write {
		return []acl.Access{acl.Read, acl.Write}
	}
	return []acl.Access{r.access}
}

// eachShadowed takes the rules of one user, or the patterns. A denial beats a grant
// wherever it stands. A rule that earlier ones of its own kind cover adds nothing.
func eachShadowed(section []aclRule, visit func(r aclRule, by *use, denied bool)) {
	var denials ruleIndex
	for _, r := range section {
		if r.access == acl.Deny {
			denials.addIfNew(r.use)
		}
	}
	earlier := map[acl.Access]*ruleIndex{acl.Deny: {}, acl.Read: {}, acl.Write: {}}
	for _, r := range section {
		var cover []*use
		effective := false
		for _, kind := range r.kinds() {
			cover = findCover(r.filter, func(topic string) []*use {
				if denied := denials.matching(topic); kind != acl.Deny && len(denied) > 0 {
					return denied
				}
				return earlier[kind].matching(topic)
			})
			effective = effective || cover == nil
			earlier[kind].addIfNew(r.use)
		}
		if !effective {
			by := cover[0]
			denial, _ := denials.Get(by.filter)
			visit(r, by, r.access != acl.Deny && denial == by)
		}
	}
}

func describeShadowed(r aclRule, by *use, denied bool) *model.Finding {
	if denied {
		return r.Finding(0, "%.120q is never granted by this rule, as the denial of %.120q on line %d wins", r.Text, by.Text, by.Line).
			WithFix("narrow the denial, or remove this rule")
	}
	return r.Finding(0, "%.120q is decided already, by %.120q on line %d", r.Text, by.Text, by.Line).WithFix("remove this rule")
}

// A ruleIndex has the first ACL rule for each filter.
type ruleIndex struct{ match.Index[*use] }

func (x *ruleIndex) addIfNew(rule *use) {
	if _, known := x.Get(rule.filter); !known {
		x.Set(rule.filter, rule)
	}
}

// matching returns the rules that match a topic, in the order of their lines.
func (x *ruleIndex) matching(topic string) []*use {
	rules := x.AppendMatches(nil, topic)
	slices.SortFunc(rules, func(a, b *use) int { return a.Line - b.Line })
	return rules
}
