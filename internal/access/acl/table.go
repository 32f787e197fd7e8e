package acl

import (
	"strings"

	"example.com/mq/pkg/match"
)

// A verdict is what some rules say together: the kinds of Access, and denied.
type verdict byte

const (
	denied verdict = 4
	noted  verdict = 8 // in a memo, where zero is not yet known
)

type entry struct {
	filter  match.Filter
	verdict verdict
}

// A table holds rules that rank alike. Among them, a denial beats a grant.
type table struct {
	match.Index[*entry]
	memo   *memo // nil for most
	column int
}

func (t *table) lookUp(topic string, scratch *[]*entry) (v verdict) {
	*scratch = t.AppendMatches((*scratch)[:0], topic)
	for _, e := range *scratch {
		v |= e.verdict
	}
	return v
}

// Tiers are one client's rules: its own, and then the patterns. The first tier
// that denies or grants a topic decides. Anything else is denied.
type tiers [2][]*table

// add leaves out a table that is missing or empty.
func (t *tiers) add(tier int, rules *table) {
	if rules != nil && rules.Len() > 0 {
		t[tier] = append(t[tier], rules)
	}
}

const ownTier, patternTier = 0, 1

func (t *table) enter(f match.Filter, access Access) {
	e, found := t.Get(f)
	if !found {
		e = &entry{filter: f}
		t.Set(f, e)
	}
	if e.verdict |= verdict(access); access == Deny {
		e.verdict |= denied
	}
}

// tableOf leaves out invalid rules, and those on a shared filter: rules apply to the real topic.
func tableOf(syntax match.Rules, rules []Rule) *table {
	t := &table{}
	for _, rule := range rules {
		if f, err := syntax.Parse(rule.Filter.Text); err == nil && !f.Shared() {
			t.enter(f, rule.Access)
		}
	}
	return t
}

const (
	userMark, idMark = "%u", "%c"
	// maxFilling is the longest name or id that patterns take. Each pattern keeps a copy.
	maxFilling = 1024
)

// A filling is what patterns are filled in with. Without an id, as in a plan,
// %c gets the benefit of the doubt.
type filling struct{ name, id string }

// fill returns the patterns for one client, or false if it gets nothing from any:
// one whose name has a wildcard, or would undo a denial.
func (v filling) fill(syntax match.Rules, patterns []Rule) (*table, bool) {
	if max(len(v.name), len(v.id)) > maxFilling || match.CheckTopic(v.name+"/"+v.id) != nil {
		return nil, false
	}
	t := &table{}
	for _, rule := range patterns {
		text, grants := rule.Filter.Text, rule.Access != Deny
		hasName, hasID := strings.Contains(text, userMark), strings.Contains(text, idMark)
		written, err := syntax.Parse(text)
		if err != nil || written.Shared() || hasName && v.name == "" || hasID && v.id == "" && !grants {
			continue
		}
		f, err := syntax.Parse(v.replace(text))
		sameKind := err == nil && len(f.String())-len(f.Pattern()) == len(text)-len(written.Pattern())
		switch {
		case !grants && !sameKind:
			return nil, false
		// With a slash, the id a/secret would reach past "deny %c/secret" into a's branch.
		case !grants, sameKind && match.Reserved(f.Pattern()) == match.Reserved(written.Pattern()) && len(f.Levels()) == len(written.Levels()):
			t.enter(f, rule.Access)
		}
	}
	return t, true
}

// replace makes one pass, so that a %c in a name stays as it is.
func (v filling) replace(pattern string) string {
	levels := strings.Split(pattern, "/")
	for i, level := range levels {
		pieces := strings.Split(level, idMark)
		for j, piece := range pieces {
			pieces[j] = strings.ReplaceAll(piece, userMark, v.name)
		}
		if levels[i] = strings.Join(pieces, v.id); v.id == "" && len(pieces) > 1 {
			levels[i] = match.SingleLevel
		}
	}
	return strings.Join(levels, "/")
}
