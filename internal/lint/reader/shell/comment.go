package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// This file is about a filter of # that the shell takes for a comment.

// checkComment looks at the end of a command, or of the call of a function that gave it its last argument.
func (s *script) checkComment(cmd command, c *call) {
	src, words := s.source, cmd.call
	if a := cmd.args[len(cmd.args)-1].caller(); a != nil && c.dangling != "" {
		src, words = a.source, a.command
	}
	offset, comment, found := src.commentAfter(words)
	if !found || !c.lostFilterTo(comment) {
		return
	}
	subject := model.Subject{
		Value:     textfile.Value{Place: src.code.PlaceOf(offset)},
		Statement: int32(src.placeOf(words).Line),
		Unrolled:  s.unrolling > 0,
	}
	s.results.addExpansion(subject.File.Path, model.Expansion{Subject: subject, Role: c.roleOfLostFilter()})
}

// commentAfter returns the comment that follows a command, on the same line or after
// a backslash on the next: the offset of its # in the code, and the text after that.
func (src *source) commentAfter(command *syntax.CallExpr) (offset int, comment string, found bool) {
	rest := src.code.Text[min(int(command.End().Offset()), len(src.code.Text)):]
	rest = strings.TrimLeft(rest, " \t")
	rest = strings.TrimPrefix(rest, "\\\n")
	rest = strings.TrimLeft(rest, " \t")
	line, _, _ := strings.Cut(rest, "\n")
	comment, found = strings.CutPrefix(line, "#")
	return len(src.code.Text) - len(rest), strings.TrimSpace(comment), found
}

var (
	// filterFlags take a filter as their value.
	filterFlags = []string{"topic", "filter-out", "unsubscribe", "filter"}
	// filterSubstitutes are the flags with which a command needs no filter among its arguments.
	filterSubstitutes = []string{"topic", "unsubscribe", "url", "options-file", "filter", "file", "help", "version"}
)

// lostFilterTo reports whether the # that starts a comment after the call was meant as its filter.
func (c *call) lostFilterTo(comment string) bool {
	if slices.Contains(filterFlags, c.dangling) {
		return true
	}
	needsFilter := !c.mosquitto && !c.other && slices.Contains([]string{"sub", "work", "match"}, c.command)
	mayHaveFilter := c.uncertain || len(c.positional) > 0 || slices.ContainsFunc(filterSubstitutes, c.has)
	if !needsFilter || mayHaveFilter {
		return false
	}
	// After the filter of mq match comes a topic, which can look like any comment.
	// The other commands would go on with a flag, more levels, a pipe or a redirection.
	return c.command == "match" || comment == "" || strings.ContainsAny(comment[:1], "-/|>")
}

// roleOfLostFilter returns what the call would have done with a filter that a comment took.
func (c *call) roleOfLostFilter() model.Role {
	switch {
	case c.command == "pub" || c.command == "rr":
		return model.Publish
	case c.command == "match" || c.command == "route" || c.dangling == "filter-out" || c.dangling == "unsubscribe":
		return model.Exclude
	}
	return model.Subscribe
}
