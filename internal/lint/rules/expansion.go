package rules

import (
	"cmp"
	"fmt"

	"example.com/mq/internal/lint/model"
)

// This file has the rules about topics that are changed before their client gets them.

var shellExpansion = &Rule{
	ID:       "shell-expansion",
	Severity: model.Error,
	Doc:      "Part of a topic that a shell, Compose, make or systemd would eat",
	Help: "A shell, Compose, Make or systemd takes $share or $SYS for a variable, or # for a comment, so the client " +
		"gets another topic than the one written. Quote or escape it as that program asks.",
	run: checkShellExpansion,
}

func checkShellExpansion(c *checker) {
	for _, e := range c.document.Expansions {
		c.report(e.Finding(0, "%s", describeExpansion(e)).WithFix("%s", fixExpansion(e)))
	}
}

func describeExpansion(e model.Expansion) string {
	by := cmp.Or(e.By, "the shell")
	left := model.FillUnknowns(e.Left, unknownValues[0])
	switch {
	case e.Variable == "" && left == "":
		return by + " takes this # for the start of a comment, so the command gets no filter"
	case e.Variable == "":
		return fmt.Sprintf("%s takes this # for the start of a comment, which leaves %.120q", by, left)
	case e.Change == model.FirstLetterRemoved:
		return fmt.Sprintf("%s replaces the $%.1s of $%[2]s with nothing, which leaves %.120[3]q", by, e.Variable, left)
	case e.Change == model.ArgumentRemoved:
		return fmt.Sprintf("%s takes all of an argument that starts with $%s for the name of a variable, and drops it", by, e.Variable)
	case e.Change == model.ProcessID:
		return fmt.Sprintf("%s replaces the $$ of $$%s with its process id", by, e.Variable)
	case e.Change == model.EscapeKept:
		return fmt.Sprintf("nothing removes the escape before $%s, so the command gets %.120q", e.Variable, left)
	}
	return fmt.Sprintf("%s replaces $%s with nothing, which leaves %.120q", by, e.Variable, left)
}

func fixExpansion(e model.Expansion) string {
	spelling := cmp.Or(e.Spelling, "$"+e.Variable)
	isAlreadySpelled := e.Change == model.Removed && (e.By == "" || e.Spelling == "")
	switch {
	case e.Protection == model.NoBackslash:
		return fmt.Sprintf("write %s, with no backslash", spelling)
	case e.Protection == model.NoProtection:
		return "write " + spelling
	case e.Variable == "" && e.Protection == model.Backslash:
		return `write \#`
	case e.Variable == "":
		return "put it in single quotes: '#'"
	case e.Protection == model.Backslash:
		return `write \` + spelling
	case e.Protection == model.QuotesAndBackslash:
		return fmt.Sprintf(`write \%s, and put it in single quotes, since two shells read it`, spelling)
	case !isAlreadySpelled:
		return fmt.Sprintf("write %s, and put it in single quotes for the shell", spelling)
	case e.Protection == model.SingleQuotes:
		return fmt.Sprintf("put %s in single quotes", spelling)
	}
	return fmt.Sprintf(`put %s in single quotes, or write \%[1]s`, spelling)
}

var yamlComment = &Rule{
	ID:       "yaml-comment",
	Severity: model.Error,
	Doc:      "A filter that an unquoted # turned into a comment",
	Help:     "In YAML a # after a space starts a comment, so the filter never reaches the program. Put the value in quotes.",
	run:      checkYAMLComments,
}

func checkYAMLComments(c *checker) {
	for _, u := range c.document.YAMLComments {
		c.report(u.Finding(0, "YAML takes this # for the start of a comment, so the filter is lost").
			WithFix("put the value in quotes: '%s'", u.Text))
	}
}
