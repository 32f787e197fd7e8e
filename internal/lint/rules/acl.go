package lint

import (
	"errors"
	"slices"
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/match"
)

func (c *checker) checkACL(file *textfile.File) error {
	list, err := acl.ParseMosquitto(file)
	if err != nil {
		// Other programs call their files ACLs too.
		if !slices.ContainsFunc(file.Lines(), isTopicRule) {
			return errors.Join(err, otherKind(file, "mosquitto's ACL format"))
		}
		return err
	}
	type owner struct {
		user    string
		pattern bool
	}
	byOwner := map[owner][]*aclRule{}
	for _, rule := range list.Rules {
		if r := (&aclRule{name{subject: subject{Value: rule.Filter}}, rule.Access}); c.checkRule(&r.name) {
			byOwner[owner{rule.User, rule.Pattern}] = append(byOwner[owner{rule.User, rule.Pattern}], r)
		}
	}
	for _, rules := range byOwner {
		c.checkShadows(rules)
	}
	return nil
}

func isTopicRule(line string) bool {
	words := strings.Fields(strings.ToLower(line))
	return len(words) > 0 && (words[0] == "topic" || words[0] == "pattern")
}

// checkRule reports whether the rule can apply to any topic.
func (c *checker) checkRule(n *name) bool {
	if !c.like.Rules.NamesGroup(n.Text) {
		c.check(n, asRule)
		return n.usable()
	}
	f := n.find(aclShare, 0, "rules apply to the real topic, so one on %.120q grants and denies nothing", n.Text).fix("write the rule on the topic that is published")
	if shared, err := c.like.Rules.Parse(n.Text); err == nil {
		f.fix("write the rule on %.120q", shared.Pattern())
	}
	c.report(f)
	return false
}

type aclRule struct {
	name
	access acl.Access
}

// checkShadows takes the rules of one user, or the patterns. A denial beats a
// grant wherever it stands. A rule that earlier ones of its own kind cover adds nothing.
func (c *checker) checkShadows(rules []*aclRule) {
	var denials match.Index[*name]
	for _, r := range rules {
		if r.access == acl.Deny {
			keepFirst(&denials, &r.name)
		}
	}
	earlier := map[acl.Access]*match.Index[*name]{acl.Deny: {}, acl.Read: {}, acl.Write: {}}
	for _, r := range rules {
		kinds := []acl.Access{r.access}
		if r.access == acl.Read|acl.Write {
			kinds = []acl.Access{acl.Read, acl.Write}
		}
		var cover []*name
		effective := false
		for _, kind := range kinds {
			cover = findCover(r.filter, func(topic string) []*name {
				if denied := inOrder(&denials, topic); kind != acl.Deny && len(denied) > 0 {
					return denied
				}
				return inOrder(earlier[kind], topic)
			})
			effective = effective || cover == nil
			keepFirst(earlier[kind], &r.name)
		}
		if !effective {
			denial, _ := denials.Get(cover[0].filter)
			c.report(describeShadow(r, cover[0], r.access != acl.Deny && denial == cover[0]))
		}
	}
}

func describeShadow(r *aclRule, by *name, denied bool) *Finding {
	example, _ := match.Common(r.filter, by.filter)
	if denied {
		return r.find(aclShadowed, 0, "%.120q is never granted by this rule, as the denial of %.120q on line %d wins", r.Text, by.Text, by.Line).
			fix("narrow the denial, or remove this rule").proof(example)
	}
	return r.find(aclShadowed, 0, "%.120q is decided already, by %.120q on line %d", r.Text, by.Text, by.Line).fix("remove this rule").proof(example)
}

func keepFirst(index *match.Index[*name], n *name) {
	if _, known := index.Get(n.filter); !known {
		index.Set(n.filter, n)
	}
}

func inOrder(index *match.Index[*name], topic string) []*name {
	return slices.SortedFunc(slices.Values(index.AppendMatches(nil, topic)), func(a, b *name) int { return a.Line - b.Line })
}
