package awspolicy

import (
	"slices"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// This file makes nodes of the terms that the HCL parser reads.

// add adds the terms of an attribute, a block or an item to a collection.
func (p *hclParser) add(n *node, terms []term, inMapping bool) {
	if len(terms) == 0 {
		return
	}
	last := terms[len(terms)-1]
	e := entry{key: terms[0].text(), line: p.source.PlaceOf(terms[0].offset).Line}
	switch {
	case inMapping && len(terms) > 2 && (terms[1].word == "=" || terms[1].word == ":"):
		e.value = p.expression(terms[2:])
	case inMapping && len(terms) > 1 && last.word == "{" && e.key != "for":
		e.value = last.value
		if e.key == "resource" || e.key == "dynamic" {
			e.key = terms[1].text()
		}
		if e.key == "variable" {
			e.key = "var." + terms[1].text()
		}
		if terms[0].word == "dynamic" {
			e.value = last.value.get("content")
		}
	default:
		n.items = append(n.items, p.expression(terms))
		return
	}
	n.entries = append(n.entries, e)
}

func (t term) text() string {
	if t.word == "" && t.value != nil {
		return t.value.text
	}
	return t.word
}

// expression returns a text or a collection as it is, the choices of a condition or
// a for, and otherwise a variable. A JSON policy is the same encoded or not.
func (p *hclParser) expression(terms []term) *node {
	terms = slices.DeleteFunc(terms, func(t term) bool { return t.word == "" && t.value == nil })
	if len(terms) == 0 {
		return nil
	}
	first, at := terms[0], p.source.PlaceOf(terms[0].offset)
	keepsValues := []string{"jsonencode", "concat", "flatten", "distinct", "compact", "tolist", "toset", "trimspace", "chomp"}
	switch colon := slices.IndexFunc(terms, func(t term) bool { return t.word == ":" }); {
	case len(terms) == 1 && first.value != nil:
		return first.value
	case len(terms) == 1 && (first.word[0]-'0' < 10 || first.word == "true"):
		return textNode(p.source.Slice(first.offset, first.offset+len(first.word)))
	case len(terms) == 2 && terms[1].word == "(" && slices.Contains(keepsValues, first.word):
		return terms[1].value
	case len(terms) == 2 && terms[1].word == "(" && first.word == "format":
		if formatted := format(terms[1].value.items, at); formatted != nil {
			return formatted
		}
	case colon > 0:
		return choicesOf(terms, colon, at)
	}
	return unknownOf(terms, at)
}

// format returns the text of format("a/%s", b), or nil unless each verb is a plain one and has a text.
func format(arguments []*node, at textfile.Place) *node {
	if len(arguments) == 0 || slices.ContainsFunc(arguments, func(n *node) bool { return n == nil || n.source == nil }) {
		return nil
	}
	layout := arguments[0].source()
	var b textfile.ExcerptBuilder
	copied := 0
	for _, argument := range arguments[1:] {
		before, after, _ := strings.Cut(layout.Text[copied:], "%")
		if after == "" || !strings.ContainsAny(after[:1], "sdv") {
			return nil
		}
		b.Copy(layout.Slice(copied, copied+len(before)))
		b.Put(argument.text, at)
		copied += len(before) + len("%s")
	}
	b.Copy(layout.Slice(copied, len(layout.Text)))
	return textNode(b.Excerpt())
}

// choicesOf returns the values of "c ? a : b", or that of "for x in list : a". It goes no further into either.
func choicesOf(terms []term, colon int, at textfile.Place) *node {
	branches := [][]term{terms[colon+1:]}
	if question := slices.IndexFunc(terms[:colon], func(t term) bool { return t.word == "?" }); question >= 0 {
		branches = [][]term{terms[question+1 : colon], terms[colon+1:]}
	}
	n := &node{}
	for _, branch := range branches {
		if len(branch) > 0 && branch[0].value != nil && (len(branch) == 1 || branch[1].word == "if") {
			n.items = append(n.items, branch[0].value)
		} else if len(branch) > 0 {
			n.items = append(n.items, unknownOf(branch, at))
		}
	}
	return n
}

func unknownOf(terms []term, at textfile.Place) *node {
	name := terms[0].word
	if len(terms) > 1 {
		name += " ..." // so that it is not filled in with the value of its first variable
	}
	n := variableNode(name, at)
	for _, t := range terms {
		n.operands = append(n.operands, t.value)
	}
	return n
}
