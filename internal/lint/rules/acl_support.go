package rules

import (
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// This file has the part of the rule unsupported that is about ACL files: what mq serve
// reads, and mosquitto refuses or reads differently.

func checkACLSupport(c *checker) {
	file := c.document.ACLFile
	if file == nil || c.like.Name != "mosquitto" {
		return
	}
	if mark := file.ByteOrderMark; mark != nil {
		c.report(mark.Finding(0, "Mosquitto does not start on an ACL that begins with a byte order mark").
			WithFix("save the file as UTF-8 without one"))
	}
	for _, line := range file.Lines {
		for _, find := range []func(acl.Line) *model.Finding{findIndentedComment, findCapitals, findTab, findPartialPlaceholder} {
			if f := find(line); f != nil {
				c.report(f)
				break
			}
		}
	}
}

func findIndentedComment(line acl.Line) *model.Finding {
	if line.Kind != acl.CommentLine || line.Keyword.Offset == 0 {
		return nil
	}
	return subjectOf(line.Keyword).Finding(0, "Mosquitto does not start on an indented comment").WithFix("put the # in the first column")
}

func findCapitals(line acl.Line) *model.Finding {
	if line.Kind == acl.CommentLine {
		return nil
	}
	for _, word := range []textfile.Value{line.Keyword, line.AccessWord} {
		if lower := strings.ToLower(word.Text); lower != word.Text && !model.HasUnknown(word.Text) {
			return subjectOf(word).Finding(0, "Mosquitto does not start on %q, which must be in lower case", word.Text).WithFix("write %q", lower)
		}
	}
	return nil
}

// findTab follows mosquitto, which ends a word only at a space, but trims any
// blanks from the name after "user" and from the filter after an access word.
func findTab(line acl.Line) *model.Finding {
	if line.Kind == acl.CommentLine {
		return nil
	}
	before := line.Argument.Before()
	if line.Kind == acl.UserLine || line.AccessWord.Text != "" {
		words := strings.TrimRight(before, " \t")
		gap, _, _ := strings.Cut(before[len(words):], " ")
		before = words + gap
	}
	at := strings.IndexByte(before, '\t')
	if at < 0 {
		return nil
	}
	tab := textfile.Value{Text: "\t", Place: textfile.Place{File: line.Keyword.File, Line: line.Keyword.Line, Offset: at}}
	effect := "does not start on this line"
	first, rest, _ := strings.Cut(strings.TrimSpace(tab.Source()), " ")
	if at > line.Keyword.Offset && first == line.Keyword.Text && !strings.Contains(strings.TrimLeft(rest, " "), " ") {
		effect = "takes this tab for part of the filter"
	}
	return subjectOf(tab).Finding(0, "Mosquitto ends a word only at a space, so it %s", effect).WithFix("write spaces in place of tabs")
}

func findPartialPlaceholder(line acl.Line) *model.Finding {
	if line.Kind != acl.PatternLine {
		return nil
	}
	offset := 0
	for level := range strings.SplitSeq(line.Argument.Text, "/") {
		if at := placeholderIn(level); at >= 0 && len(level) > len("%c") && !model.HasUnknown(level) {
			const message = "Mosquitto 2.1 replaces %s only where it is a whole level, so %.120q matches only itself; 2.0 replaces it anywhere"
			return subjectOf(line.Argument).Finding(offset+at, message, level[at:at+2], level).
				WithFix("give %s a level of its own", level[at:at+2])
		}
		offset += len(level) + 1
	}
	return nil
}

// aclLines returns no lines for a document that is no ACL file.
func aclLines(c *checker) []acl.Line {
	if c.document.ACLFile == nil {
		return nil
	}
	return c.document.ACLFile.Lines
}

func subjectOf(text textfile.Value) *model.Subject { return &model.Subject{Value: text} }
