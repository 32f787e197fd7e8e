package acl

import (
	"example.com/mq/pkg/match"
)

// An effect is what some rules say together: the bits of the Access that they grant, and these.
type effect byte

const (
	denied effect = 4
	cached effect = 8 // set on each effect in a memo, where zero means that there is none yet
)

// An entry is all the rules of a table that have one filter.
type entry struct {
	filter match.Filter
	effect effect
}

// A table holds rules that rank alike. Among them, a denial beats a grant.
type table struct {
	match.Index[*entry]
	memo   *memo // nil unless the table is large
	column int   // the table's own in the memo
}

// lookUp returns what the rules that match a topic say. It reuses scratch, so as not to allocate.
func (t *table) lookUp(topic string, scratch *[]*entry) (v effect) {
	*scratch = t.AppendMatches((*scratch)[:0], topic)
	for _, e := range *scratch {
		v |= e.effect
	}
	return v
}

// tiers are one client's rules: its own, and then the patterns. The first tier
// that denies or grants a topic decides. Anything else is denied.
type tiers [2][]*table

const ownTier, patternTier = 0, 1

// add leaves out a table that is missing or empty.
func (t *tiers) add(tier int, rules *table) {
	if rules != nil && rules.Len() > 0 {
		t[tier] = append(t[tier], rules)
	}
}

func (t *table) add(f match.Filter, access Access) {
	e, found := t.Get(f)
	if !found {
		e = &entry{filter: f}
		t.Set(f, e)
	}
	e.effect |= effect(access)
	if access == Deny {
		e.effect |= denied
	}
}

// tableOf indexes rules. It leaves out the invalid ones, and those on a shared filter,
// since rules apply to the real topic.
func tableOf(syntax match.Rules, rules []Rule) *table {
	t := &table{}
	for _, rule := range rules {
		if f, err := syntax.Parse(rule.Filter.Text); err == nil && !f.Shared() {
			t.add(f, rule.Access)
		}
	}
	return t
}
