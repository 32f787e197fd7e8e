package awspolicy

import (
	"strings"

	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// A node is a mapping, a list or a text. A nil node is one that is absent.
type node struct {
	entries []entry
	// items are those of a list, or the values that an expression chooses from or collects.
	items []*node
	// operands are those of an expression whose value is not known. Its text is then one variable.
	operands []*node

	// text has ${name} for each part that is filled in later.
	text string
	// source returns text with its places. It is nil unless the node is a text.
	source func() textfile.Excerpt
}

// An entry is a key of a mapping, with its value.
type entry struct {
	key   string
	line  int
	value *node
}

func textNode(e textfile.Excerpt) *node {
	return &node{text: e.Text, source: func() textfile.Excerpt { return e }}
}

// variableNode returns a text of which only a name is known.
func variableNode(name string, at textfile.Place) *node {
	var b textfile.ExcerptBuilder
	b.Put("${"+strings.Map(withoutBraces, name)+"}", at)
	return textNode(b.Excerpt())
}

func withoutBraces(r rune) rune {
	if r == '{' || r == '}' {
		return -1
	}
	return r
}

// find returns the entry with one of some keys. Each format has its own letter case for them.
func (n *node) find(keys ...string) entry {
	if n == nil {
		return entry{}
	}
	for _, e := range n.entries {
		for _, key := range keys {
			if strings.EqualFold(e.key, key) {
				return e
			}
		}
	}
	return entry{}
}

func (n *node) pairs() []entry {
	if n == nil {
		return nil
	}
	return n.entries
}

func (n *node) get(keys ...string) *node { return n.find(keys...).value }

// texts returns the node if it is a text, and otherwise the texts in its list and in lists within that.
func (n *node) texts() (texts []*node) { return n.appendTexts(nil) }

func (n *node) appendTexts(texts []*node) []*node {
	switch {
	case n == nil:
		return texts
	case n.source != nil:
		return append(texts, n)
	}
	for _, item := range n.items {
		texts = item.appendTexts(texts)
	}
	return texts
}

// is reports whether the node is a text that is equal to s in any letter case.
func (n *node) is(s string) bool { return n != nil && strings.EqualFold(n.text, s) }

// fromYAML converts a tree, and works out CloudFormation's functions as far as they make texts.
func fromYAML(y yamldoc.Node) *node {
	if tag := y.Tag(); len(tag) > 1 {
		return fromFunction(tag[1:], y, untagged(y))
	}
	n := untagged(y)
	if n == nil || len(n.entries) != 1 {
		return n
	}
	if name, isFunction := strings.CutPrefix(n.entries[0].key, "Fn::"); isFunction || name == "Ref" {
		return fromFunction(name, y, n.entries[0].value)
	}
	return n
}

func untagged(y yamldoc.Node) *node {
	if y.IsNull() {
		return nil
	}
	n := &node{}
	if y.IsScalar() {
		n.text, n.source = y.Text(), y.Excerpt
	}
	for key, value := range y.Pairs() {
		n.entries = append(n.entries, entry{key.Text(), key.Place().Line, fromYAML(value)})
	}
	for _, item := range y.Items() {
		n.items = append(n.items, fromYAML(item))
	}
	return n
}

func fromFunction(name string, y yamldoc.Node, argument *node) *node {
	switch {
	case argument == nil, name == "Ref" && argument.is("AWS::NoValue"):
		return nil
	case name == "Sub" && len(argument.items) == 2:
		given := values{}
		for _, e := range argument.items[1].pairs() {
			given.set(e.key, e.value)
		}
		return given.filled(argument.items[0], 1)
	case name == "Sub" && len(argument.items) > 0:
		return argument.items[0]
	case name == "Sub", name == "ToJsonString":
		return argument
	case name == "If" && len(argument.items) > 0:
		return &node{items: argument.items[1:]}
	case name == "Join" && len(argument.items) == 2:
		if joined := join(argument.items[0], argument.items[1], y.Place()); joined != nil {
			return joined
		}
	case name == "Ref", name == "GetAtt", name == "ImportValue":
		if texts := argument.texts(); len(texts) > 0 {
			name = texts[0].text
		}
	}
	n := variableNode(name, y.Place())
	n.operands = []*node{argument}
	return n
}

// join returns the items of a list as one text, or nil if the list is not written out or the text is too long.
func join(separator, list *node, at textfile.Place) *node {
	const longest = 64 << 10 // several times what AWS allows a policy
	if separator == nil || list == nil || len(list.items) == 0 {
		return nil
	}
	var b textfile.ExcerptBuilder
	size := 0
	for i, item := range list.items {
		if item == nil || item.source == nil {
			item = variableNode("", at)
		}
		size += len(separator.text) + len(item.text) + 1
		if size > longest {
			return nil
		}
		source := item.source()
		if i > 0 {
			b.Put(separator.text, source.PlaceOf(0))
		}
		b.Copy(source)
	}
	return textNode(b.Excerpt())
}
