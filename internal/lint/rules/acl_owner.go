package rules

import (
	"slices"
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// This file has the rules about lines of an ACL that apply to other clients than they seem to.

var aclNoUsers = &Rule{
	ID:       "acl-no-users",
	Severity: model.Warning,
	Doc:      "An ACL with several sections and no user line",
	Help: "Rules that come before any user line are for anonymous clients, so this ACL gives them everything and " +
		"named users nothing. Put a user line before each section.",
	run: checkNoUsers,
}

func checkNoUsers(c *checker) {
	const message = "this ACL has %d sections of topic rules and no user line, " +
		"so all of them go to anonymous clients, and none to named users"
	if u := c.unownedRules(); u.lackUsers {
		c.report(subjectOf(u.first.Keyword).Finding(0, message, u.paragraphs).
			WithFix(`start each section with "user NAME"; a comment names no user`))
	}
}

// unownedRules sums up the topic lines that grant something in an ACL with no user line.
type unownedRules struct {
	first      acl.Line
	paragraphs int // the runs of those lines, between comments or blank lines
	// lackUsers is set when the paragraphs seem to be meant for different users.
	lackUsers bool
}

func (c *checker) unownedRules() *unownedRules {
	if c.cachedUnowned == nil {
		c.cachedUnowned = findUnownedRules(c)
	}
	return c.cachedUnowned
}

func findUnownedRules(c *checker) *unownedRules {
	u, file := &unownedRules{}, c.document.ACLFile
	if file == nil || file.Partial || slices.ContainsFunc(file.Lines, isUserLine) {
		return u
	}
	paragraphOf := map[int]int{} // by line
	forAnonymous, isNew := file.NoPasswords, true
	for i, line := range file.Lines {
		isNew = isNew || followsBlank(file.Lines, i)
		switch {
		case line.Kind == acl.CommentLine && !strings.Contains(line.Keyword.Text, "mq-lint"):
			isNew = true
			forAnonymous = forAnonymous || mentions(line, "anonym", "no username", "without a username", "unauthenticated")
		case line.Kind == acl.TopicLine && line.Access() != acl.Deny:
			if u.paragraphs == 0 {
				u.first = line
			}
			if isNew {
				u.paragraphs++
			}
			paragraphOf[line.Keyword.Line], isNew = u.paragraphs, false
		}
	}
	// Nobody grants one client the same thing again and again, whatever the comments say.
	const several, again = 3, 2
	u.lackUsers = u.paragraphs >= several && !forAnonymous || u.paragraphs > 1 && countRepeatedGrants(c, paragraphOf) >= again
	return u
}

// countRepeatedGrants counts the grants that those of an earlier paragraph cover.
func countRepeatedGrants(c *checker, paragraphOf map[int]int) (count int) {
	grants := slices.DeleteFunc(slices.Concat(c.aclSections...), func(r aclRule) bool { return r.isPattern || r.access == acl.Deny })
	eachShadowed(grants, func(r aclRule, by *use, _ bool) {
		if paragraphOf[r.Line] != paragraphOf[by.Line] {
			count++
		}
	})
	return count
}

func isUserLine(line acl.Line) bool { return line.Kind == acl.UserLine }

func followsBlank(lines []acl.Line, i int) bool {
	return i > 0 && lines[i].Keyword.Line > lines[i-1].Keyword.Line+1
}

// mentions reports whether a comment has one of some phrases, which are in lower case.
func mentions(comment acl.Line, phrases ...string) bool {
	text := strings.ToLower(comment.Keyword.Text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

var aclOpenPattern = &Rule{
	ID:       "acl-open-pattern",
	Severity: model.Warning,
	Doc:      "An ACL pattern that is the same for every user",
	Help: "A pattern line is for every user, and without %u or %c it gives them all the same access. Add one of " +
		"those, or make it a topic line under a user.",
	run: checkOpenPatterns,
}

// checkOpenPatterns is sparing, since a pattern is also the only way to grant something to everyone.
func checkOpenPatterns(c *checker) {
	lines := aclLines(c)
	tellsApart := slices.ContainsFunc(lines, func(line acl.Line) bool { return isUserLine(line) || placeholderIn(line.Argument.Text) >= 0 })
	user, saysEveryone := "", false // for the lines since the last blank one
	for i, line := range lines {
		if followsBlank(lines, i) {
			user, saysEveryone = "", false
		}
		switch {
		case line.Kind == acl.UserLine:
			user, saysEveryone = line.Argument.Text, false
		case line.Kind == acl.CommentLine:
			saysEveryone = isForEveryone(line) || saysEveryone && lines[i-1].Kind == acl.CommentLine
		case !isOpenPattern(line) || saysEveryone:
		case user != "":
			const message = "a pattern is for every user, and not only for %.120q, so all may %s %.120q"
			c.report(subjectOf(line.Argument).Finding(0, message, model.ShowUnknowns(user), verbOf(line.Access()), line.Argument.Text).
				WithFix(`write "topic" in place of "pattern"`))
		case line.Access()&acl.Write != 0 && !isPlainlyOpen(line.Argument.Text, tellsApart):
			const message = "this pattern has no %%u or %%c, so every user may %s %.120q"
			c.report(subjectOf(line.Argument).Finding(0, message, verbOf(line.Access()), line.Argument.Text).
				WithFix(`put %%u or %%c in place of the level that names the client, or make it a topic line under "user NAME"`))
		}
	}
}

// isOpenPattern leaves out a filter with anything that may be meant to stand for the client, and one that grants nothing.
func isOpenPattern(line acl.Line) bool {
	filter := line.Argument.Text
	if line.Kind != acl.PatternLine || line.Access() == acl.Deny || (match.Rules{}).NamesGroup(filter) {
		return false
	}
	return !strings.ContainsAny(filter, "%{<") && !model.HasUnknown(filter) && !model.HasUnknown(line.AccessWord.Text)
}

func isForEveryone(comment acl.Line) bool {
	everyone := mentions(comment, "everyone", "everybody", "anyone", "anonym", "all users", "all clients", "all authenticated",
		"every user", "every client", "any user", "any client", "any authenticated")
	return everyone && !mentions(comment, " own", " their ")
}

// isPlainlyOpen reports whether a filter says by itself that it is for everyone. A bare # does so
// only in a file that treats all clients alike. Anywhere else it undoes the other rules.
func isPlainlyOpen(filter string, tellsClientsApart bool) bool {
	for level := range strings.SplitSeq(strings.ToLower(filter), "/") {
		if level == "public" || level == "shared" || level == "common" {
			return true
		}
	}
	return !tellsClientsApart && (filter == match.MultiLevel || filter == "$SYS/#")
}

func verbOf(access acl.Access) string {
	switch access {
	case acl.Read:
		return "read"
	case acl.Write:
		return "write"
	}
	return "read and write"
}

var aclPlaceholder = &Rule{
	ID:       "acl-placeholder",
	Severity: model.Warning,
	Doc:      "A placeholder in an ACL line that replaces none",
	Help:     "Only a pattern line replaces %u and %c. In a topic line they are plain text. Write pattern in place of topic.",
	run:      checkPlaceholders,
}

func checkPlaceholders(c *checker) {
	for _, line := range aclLines(c) {
		text := model.ShowUnknowns(line.Argument.Text)
		at := placeholderIn(text)
		switch {
		case line.Kind == acl.TopicLine && at >= 0:
			const message = "%s is replaced only in a pattern line, so this rule is on the very text %.120q"
			c.report(subjectOf(line.Argument).Finding(at, message, text[at:at+2], text).
				WithFix(`write "pattern" in place of "topic", which makes it a rule for every user, or write out the name`))
		case line.Kind == acl.UserLine && (at >= 0 || strings.HasSuffix(text, "*")):
			const message = "a user line has no wildcards or placeholders, so this is only for a user with the very name %.120q"
			c.report(subjectOf(line.Argument).Finding(0, message, text).
				WithFix("give each user a section, or write pattern lines, which are for every user"))
		}
	}
}

// placeholderIn returns the offset of the first %u or %c, or -1. In %c3%a9 there is none: that is an escape, as in a URL.
func placeholderIn(text string) int {
	for at := range len(text) - 1 {
		mark := text[at : at+2]
		isEscape := at+2 < len(text) && strings.IndexByte("0123456789abcdef", text[at+2]) >= 0 && strings.HasPrefix(text[at+3:], "%")
		if mark == "%u" || mark == "%c" && !isEscape {
			return at
		}
	}
	return -1
}
