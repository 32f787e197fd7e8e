package acl

import (
	"errors"
	"strings"
	"time"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/pkg/match"
)

// A Guard is a list that is ready for a broker. It is safe for concurrent use, but
// the Permissions that it makes all use one memo: ask them one at a time, as a broker does.
type Guard struct {
	// Warnings name the rules that can have no effect.
	Warnings []error

	list   *List
	syntax match.Rules
	own    map[string]*table
	// The patterns are split into those that are the same for everyone, and those with a %u or %c.
	common   *table
	personal []Rule
}

// Guard indexes the list for a broker. It fails at the first invalid filter.
func (l *List) Guard(syntax match.Rules) (*Guard, error) {
	g := &Guard{list: l, syntax: syntax, own: map[string]*table{}}
	var common []Rule
	for i, rule := range l.Rules {
		// A role that both sends and consumes is two rules, and is checked only once.
		if i > 0 && rule.Filter == l.Rules[i-1].Filter && rule.User == l.Rules[i-1].User {
			continue
		}
		text := rule.Filter.Text
		_, err := syntax.Parse(text)
		switch {
		case syntax.NamesGroup(text):
			g.warn(rule, "rules apply to the real topic, so one on %.120q grants and denies nothing", text)
		case err != nil:
			return nil, rule.Filter.Errorf("%w", err)
		case l.distinguished && strings.Contains(rule.User, "=") && !artemis.IsDistinguished(rule.User):
			g.warn(rule, "no certificate has the subject %.120q; write it like CN=meter, O=Example", rule.User)
		case rule.Pattern && (strings.Contains(text, userMark) || strings.Contains(text, idMark)):
			g.personal = append(g.personal, rule)
		case rule.Pattern:
			common = append(common, rule)
		}
	}
	if len(l.Rules) == 0 {
		g.Warnings = append(g.Warnings, errors.New("the ACL has no rules, so nobody may publish or subscribe"))
	}
	m := &memo{}
	g.common = tableOf(syntax, common)
	m.attach(g.common, common)
	for key, rules := range l.byUser {
		g.own[key] = tableOf(syntax, rules)
		m.attach(g.own[key], rules)
	}
	return g, nil
}

func (g *Guard) warn(rule Rule, format string, args ...any) {
	g.Warnings = append(g.Warnings, rule.Filter.Errorf(format, args...))
}

// ForSubjects reports whether the rules are artemis_roles, whose users are certificates.
func (g *Guard) ForSubjects() bool { return g.list.distinguished }

// NamesUsers reports whether any rule depends on the user name, which then has to be proved.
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
	matches []*entry // scratch space for lookups
	read    Policy
	since   time.Time // when read.examined was last zero
}

// Permissions returns those of one session. Only its filled-in patterns are its own; the other tables are the guard's.
func (g *Guard) Permissions(c Client) *Permissions {
	p := &Permissions{}
	p.read = Policy{tiers: &p.tiers, access: Read}
	key, name := g.list.identify(c)
	p.tiers.add(ownTier, g.own[key])
	personal, ok := identity{name, c.ID}.fillPatterns(g.syntax, g.personal)
	if ok && c.ID != "" {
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
		var v effect
		for _, t := range p.tiers[tier] {
			if t.memo != nil {
				v |= t.memo.lookUp(t, topic, &p.matches)
			} else {
				v |= t.lookUp(topic, &p.matches)
			}
		}
		if v&(denied|effect(access)) != 0 {
			return v&denied == 0
		}
	}
	return false
}

// maxExamined bounds the rules that one session's filters are compared with in a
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
		p.since = time.Now()
		p.read.examined = 0
	}
	if p.read.examined > maxExamined {
		return true, false
	}
	if _, blocked := p.read.Blocks(f); !blocked {
		return true, true
	}
	return p.read.Allows(f), false
}
