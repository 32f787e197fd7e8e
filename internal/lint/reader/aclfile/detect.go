package aclfile

import (
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/linefile"
)

func matchName(name reader.Name) bool {
	return name.HasExtension(".acl") || name == "acl" || name == "aclfile"
}

func matchContent(c *reader.Candidate) bool {
	text, found := linefile.Sample(c, func(word string) bool { return acl.KindOf(word) != acl.InvalidLine })
	return found && IsACL(text)
}

// IsACL reports whether a text is plainly an ACL: at most one line in four is something
// else, and a rule has a filter that is no ordinary word, or an access word and a user.
func IsACL(text string) bool {
	var valid, invalid int
	var hasUser, hasAccess, hasFilter bool
	for words := range linefile.Settings(text) {
		kind := acl.KindOf(words[0])
		switch {
		case words[0] == "connection":
			return false // the topic lines are a bridge's
		case kind == acl.InvalidLine || len(words) == 1:
			invalid++
		case kind == acl.UserLine:
			hasUser = true
			valid++
		case len(words) == 2:
			hasFilter = hasFilter || isPlainlyFilter(words[1])
			valid++
		case isAccessWord(words[1]):
			hasFilter = hasFilter || isPlainlyFilter(words[2])
			hasAccess = hasAccess || len(words) == 3
			valid++
		case linefile.HasTag(words[1]):
			hasAccess = hasAccess || len(words) == 3
			valid++
		default:
			invalid++
		}
	}
	return (hasFilter || hasUser && hasAccess) && valid >= 3*invalid
}

func isAccessWord(word string) bool {
	_, known := acl.AccessNamed(word)
	return known
}

func isPlainlyFilter(word string) bool { return word == "#" || strings.Contains(word, "/") }
