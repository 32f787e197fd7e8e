package rules

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// This file is about policies such as those of AWS IoT, which compare a topic or a filter as plain text.

// addPolicy adds the rules of a policy. One on a shared filter is in order there, as it is matched with its $share.
func (c *checker) addPolicy(rules []*model.Use) {
	for _, written := range rules {
		if deadWildcard(written) < 0 {
			u := parseUse(c.like, written)
			c.uses = append(c.uses, &u)
		}
	}
}

// deadWildcard returns the offset of a + or # in a rule on topics, or -1. No topic holds either.
func deadWildcard(u *model.Use) int {
	if !u.WildcardsAreText {
		return -1
	}
	return strings.IndexAny(u.Text, match.SingleLevel+match.MultiLevel)
}

func checkForeignWildcards(c *checker) {
	eachText(findForeignWildcard)(c)
	for _, u := range c.document.Policy {
		if at := deadWildcard(u); at >= 0 {
			const message = "%.120q matches no topic, as %c is an ordinary character in a policy"
			c.report(u.Finding(at, message, model.ShowUnknowns(u.Text), u.Text[at]).
				WithFix("write *, which matches any text, slashes included"))
		}
	}
}
