package rules

import "example.com/mq/internal/lint/model"

// This file has the rules about topics that are changed before their client gets them.

var shellExpansion = &Rule{
	ID:       "shell-expansion",
	Severity: model.Error,
	Doc:      "Part of a topic that the shell would eat",
	Help: "A shell, Compose, Make or systemd takes $share or $SYS for a variable, or # for a comment, so the client " +
		"gets another topic than the one written. Quote or escape it as that program asks.",
	run: checkShellExpansion,
}

func checkShellExpansion(c *checker) {
	for _, e := range c.document.Expansions {
		if e.Variable == "" {
			c.report(e.Finding(0, "the shell takes this # for the start of a comment, so the command gets no filter").
				WithFix("put it in single quotes: '#'"))
			continue
		}
		left := model.FillUnknowns(e.Left, unknownValues[0])
		c.report(e.Finding(0, "the shell replaces $%s with nothing, which leaves %.120q", e.Variable, left).
			WithFix(`put $%s in single quotes, or write \$%[1]s`, e.Variable))
	}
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
			WithFix("put the value in quotes"))
	}
}
