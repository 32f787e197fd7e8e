package acl

import (
	"strings"

	"example.com/mq/pkg/match"
)

const (
	userMark = "%u"
	idMark   = "%c"
	// maxIdentityLength is the longest name or id that patterns take, since each pattern keeps a copy.
	maxIdentityLength = 1024
)

// An identity is what patterns are filled in with. Without an id, as in a plan, a
// grant with %c counts for every id, and a denial with %c for none.
type identity struct{ name, id string }

// fillPatterns returns the patterns for one client. It returns false if no pattern may grant
// the client anything: its name or id is too long, has a wildcard, or would undo a denial.
func (who identity) fillPatterns(syntax match.Rules, patterns []Rule) (*table, bool) {
	if max(len(who.name), len(who.id)) > maxIdentityLength || match.CheckTopic(who.name+"/"+who.id) != nil {
		return nil, false
	}
	t := &table{}
	for _, rule := range patterns {
		text := rule.Filter.Text
		written, err := syntax.Parse(text)
		if err != nil || written.Shared() || !who.appliesTo(rule) {
			continue
		}
		filled, err := syntax.Parse(who.fill(text))
		// An id such as $share can make the first levels of a filter into a prefix.
		sameKind := err == nil && prefixLength(filled) == prefixLength(written)
		if rule.Access == Deny && !sameKind {
			return nil, false
		}
		if rule.Access == Deny || sameKind && sameShape(filled, written) {
			t.add(filled, rule.Access)
		}
	}
	return t, true
}

// appliesTo reports whether enough is known of the client for a pattern to count.
func (who identity) appliesTo(pattern Rule) bool {
	if who.name == "" && strings.Contains(pattern.Filter.Text, userMark) {
		return false
	}
	return who.id != "" || pattern.Access != Deny || !strings.Contains(pattern.Filter.Text, idMark)
}

// prefixLength returns the length of what comes before the pattern, such as $share/NAME/.
func prefixLength(f match.Filter) int { return len(f.String()) - len(f.Pattern()) }

// sameShape reports whether filling in a grant has neither moved it under $ nor added levels.
// With a slash, the id a/secret would reach past "deny %c/secret" into a's branch.
func sameShape(filled, written match.Filter) bool {
	return match.Reserved(filled.Pattern()) == match.Reserved(written.Pattern()) && len(filled.Levels()) == len(written.Levels())
}

// fill replaces %u and %c at one go, so that a %c in a name stays as it is.
// Without an id, a level with %c becomes +.
func (who identity) fill(pattern string) string {
	levels := strings.Split(pattern, "/")
	for i, level := range levels {
		if who.id == "" && strings.Contains(level, idMark) {
			levels[i] = match.SingleLevel
			continue
		}
		pieces := strings.Split(level, idMark)
		for j, piece := range pieces {
			pieces[j] = strings.ReplaceAll(piece, userMark, who.name)
		}
		levels[i] = strings.Join(pieces, who.id)
	}
	return strings.Join(levels, "/")
}
