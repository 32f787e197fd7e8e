package acl

import (
	"errors"
	"strings"
	"time"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/pkg/match"
)

// A Guard is a list that is ready for a broker. It is safe for concurrent use, but
// the Permissions that it makes share a memo: ask them one at a time, as a broker does.
type Guard struct {
	// Warnings name the rules that can have no effect.
	Warnings []error

	list   *List
	syntax match.Rules
	own    map[string]*table
	// Of the patterns, only the personal ones have a %u or %c.
	common   *table
	personal []Rule
}

// Guard fails at the first invalid filter.
func (l *List) Guard(syntax match.Rules) (*Guard, error) {
	g := &Guard{list: l, syntax: syntax, own: map[string]*table{}}
	var common []Rule
	for i, rule := range l.Rules {
		text := rule.Filter.Text
		switch _, err := syntax.Parse(text); {
		case i > 0 && rule.Filter == l.Rules[i-1].Filter && rule.User == l.Rules[i-1].User: // the other half of a role
		case syntax.NamesGroup(text):
			g.Warnings = append(g.Warnings, rule.Filter.Errorf("rules apply to the real topic, so one on %.120q grants and denies nothing", text))
		case err != nil:
			return nil, rule.Filter.Errorf("%w", err)
		case l.distinguished && strings.Contains(rule.User, "=") && !artemis.IsDistinguished(rule.User):
			g.Warnings = append(g.Warnings, rule.Filter.Errorf("no certificate has the subject %.120q; write it like CN=meter, O=Example", rule.User))
		case rule.Pattern && (strings.Contains(text, userMark) || strings.Contains(text, idMark)):
			g.personal = append(g.personal, rule)
		case rule.Pattern:
			common = append(common, rule)
		}
	}
	if len(l.Rules) == 0 {
		g.Warnings = append(g.Warnings, errors.New("the ACL has no rules, so nobody may publish or subscribe"))
	}
	shared := &memo{}
	g.common = tableOf(syntax, common)
	shared.serve(g.common, common)
	for key, rules := range l.owned {
		g.own[key] = tableOf(syntax, rules)
		shared.serve(g.own[key], rules)
	}
	return g, nil
}

// ForSubjects reports whether the rules are artemis_roles, whose users are certificates.
func (g *Guard) ForSubjects() bool { return g.list.distinguished }

// NamesUsers reports whether any rule needs a proved name.
func (g *Guard) NamesUsers() bool {
	for _, rule := range g.list.Rules {
		if rule.User != "" || rule.Pattern && strings.Contains(rule.Filter.Text, userMark) {
			return true
		}
	}
	return false
}

// Permissions are what one session may do.
type Permissions struct {
	tiers   tiers
	matches []*entry // scratch
	read    Policy
	since   time.Time // when read.examined was last zero
}

// Permissions shares all but the client's filled-in patterns with other sessions.
func (g *Guard) Permissions(c Client) *Permissions {
	p := &Permissions{}
	p.read = Policy{tiers: &p.tiers, access: Read}
	key, name := g.list.identify(c)
	p.tiers.add(ownTier, g.own[key])
	if personal, fit := (filling{name, c.ID}).fill(g.syntax, g.personal); fit && c.ID != "" {
		p.tiers.add(patternTier, personal)
		p.tiers.add(patternTier, g.common)
	}
	return p
}

// MayPublish reports whether the client may write to a topic.
func (p *Permissions) MayPublish(topic string) bool { return p.may(Write, topic) }

// MayReceive reports whether the client may read a topic.
func (p *Permissions) MayReceive(topic string) bool { return p.may(Read, topic) }

func (p *Permissions) may(access Access, topic string) bool {
	for tier := range p.tiers {
		var v verdict
		for _, t := range p.tiers[tier] {
			if t.memo != nil {
				v |= t.memo.verdict(t, topic, &p.matches)
			} else {
				v |= t.lookUp(topic, &p.matches)
			}
		}
		if v&(denied|verdict(access)) != 0 {
			return v&denied == 0
		}
	}
	return false
}

// maxExamined bounds the rules that one session's filters are weighed against in a
// second, since routing waits meanwhile.
const maxExamined = 20_000

// Readable reports whether the client may read some of a filter's topics, and whether
// all. Past maxExamined it says "some", which leaves each delivery to MayReceive.
func (p *Permissions) Readable(f match.Filter) (some, all bool) {
	if !f.HasWildcard() {
		all = p.MayReceive(f.Pattern())
		return all, all
	}
	if time.Since(p.since) >= time.Second {
		p.since, p.read.examined = time.Now(), 0
	}
	if p.read.examined > maxExamined {
		return true, false
	}
	if _, blocked := p.read.Blocks(f); !blocked {
		return true, true
	}
	return p.read.Allows(f), false
}
