package lint

import (
	"cmp"
	"strings"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// This file has the rules about what only some brokers do.

// refused describes what the chosen broker does not take.
func (s subject) refused(refusal *dialect.Refusal) *Finding {
	broken := unsupported
	if refusal.IsLimit {
		broken = limit
	}
	return s.find(broken, 0, "%s", refusal.Problem).fix("%s", cmp.Or(refusal.Fix, "shorten it"))
}

// checkRenaming finds a name whose messages arrive under another.
func (c *checker) checkRenaming(n *name) {
	written := n.filter.Pattern()
	if !c.like.RenamesDots || !strings.Contains(written, ".") {
		return
	}
	c.report(n.find(unsupported, strings.Index(n.Text, "."), "%s turns each dot into a slash, so %.120q arrives as %.120q", c.like.Title, written, strings.Join(n.filter.Levels(), "/")).
		fix("use - or _ in place of the dot"))
}

// checkConnection looks at the flags with which a call connects.
func (s *script) checkConnection(c *call) {
	if ids := c.flags["id"]; len(ids) > 0 {
		id := ids[len(ids)-1]
		if refusal := s.like.CheckClientID(withUnknown(id.Text, "")); refusal != nil {
			s.report(id.refused(refusal))
		}
	}
	if versions := c.flags["protocol-version"]; len(versions) > 0 && s.like.OnlyV311 {
		version := versions[len(versions)-1]
		if !strings.ContainsFunc(version.Text, isUnknown) && !strings.Contains(version.Text, "311") {
			s.report(version.find(unsupported, 0, "%s speaks only MQTT 3.1.1", s.like.Title).fix("write -V 311"))
		}
	}
}

// underRules makes a filter that lint has derived read topics as the chosen broker does.
func (c *checker) underRules(f match.Filter) match.Filter {
	like := c.like.Rules
	reread, _ := match.Rules{NoQueue: true, NoShare: like.NoShare, WildcardsMatchReserved: like.WildcardsMatchReserved, Dots: like.Dots}.Parse(f.Pattern())
	return reread
}

// checkDots finds a declared topic that a + would match, if dots did not end levels.
func (v *coverage) checkDots(s *subscription, own *match.Index[struct{}]) {
	if v.dotted.Len() == 0 || s.vague {
		return
	}
	standard := nearmiss.FromLevels(s.filter.Levels())
	for _, i := range lookUp(&v.dotted, standard) {
		p := v.publications[i]
		example, _ := match.Common(standard, nearmiss.FromLevels(p.filter.Levels()))
		if len(own.AppendMatches(nil, example)) == 0 {
			v.report(s.find(unsupported, 0, "on %s, a dot ends a level and + matches only one, so this misses %.120q on line %d", v.like.Title, p.Text, p.Line).
				fix("use - or _ in place of the topic's dots, or end the filter with #").proof(example))
			return
		}
	}
}

// indexDotted prepares for checkDots.
func (v *coverage) indexDotted() {
	if v.like.Rules.Dots != match.DotsEndLevels {
		return
	}
	for i, p := range v.publications {
		if strings.Contains(p.filter.Pattern(), ".") {
			addPlace(&v.dotted, nearmiss.FromLevels(p.filter.Levels()), i)
		}
	}
}
