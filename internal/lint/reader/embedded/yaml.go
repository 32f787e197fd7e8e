package embedded

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// ParseYAML returns the documents of the host's file. A template for YAML has none, and is skipped.
func (h *Host) ParseYAML() ([]yamldoc.Node, error) {
	documents, err := yamldoc.Parse(h.File)
	text := strings.ReplaceAll(h.File.Text, "${{", "")
	if err != nil && (strings.Contains(text, "{{") || strings.Contains(text, "{%")) {
		h.Skip(fmt.Errorf("%s is a template, and not YAML until it is filled in", h.File.Path))
		return nil, nil
	}
	return documents, err
}

// Scalar returns the text of a node that exists, which is empty if it is no scalar or is past the file's limit.
func (h *Host) Scalar(node yamldoc.Node) textfile.Excerpt {
	if !h.Spend(len(node.Text())) {
		return Literal("", node.Place())
	}
	return node.Excerpt()
}

// Arguments returns the items of a list, each after expand. An item that is only a # comment is a loss.
func (h *Host) Arguments(list yamldoc.Node, expand func(textfile.Excerpt) textfile.Excerpt) (arguments []textfile.Excerpt) {
	for _, item := range list.Items() {
		comment, isComment := item.HashComment()
		switch {
		case isComment:
			arguments = append(arguments, Literal(h.Mark(Loss{Place: comment.Place, By: byYAML}), comment.Place))
		case item.IsScalar():
			arguments = append(arguments, expand(h.Scalar(item)))
		default:
			arguments = append(arguments, Literal(Unknown(""), item.Place()))
		}
	}
	return arguments
}

// Variables yields the names and values in a mapping, in a list of NAME=VALUE, or in a list of
// mappings with the keys name and value. A value that comes from elsewhere is empty.
func (h *Host) Variables(node yamldoc.Node) iter.Seq2[string, textfile.Excerpt] {
	return func(yield func(string, textfile.Excerpt) bool) {
		for key, value := range node.Pairs() {
			if !yield(key.Text(), h.valueOf(value)) {
				return
			}
		}
		for _, item := range node.Items() {
			name, value := item.Get("name").Text(), h.valueOf(item)
			if item.IsScalar() {
				name, _, _ = strings.Cut(value.Text, "=")
				value = From(value, min(len(name)+1, len(value.Text)))
			}
			if !yield(name, value) {
				return
			}
		}
	}
}

func (h *Host) valueOf(node yamldoc.Node) textfile.Excerpt {
	if inner := node.Get("value"); inner.Exists() {
		node = inner
	}
	if comment, isComment := node.HashComment(); isComment {
		return Literal(h.Mark(Loss{Place: comment.Place, By: byYAML}), comment.Place)
	}
	return h.Scalar(node)
}

// ImageOf returns the image that a node names, by itself or under the key that CI systems and charts have for it.
func ImageOf(node yamldoc.Node) shell.Image {
	return shell.ImageNamed(cmp.Or(node.Get("name").Text(), node.Get("repository").Text(), node.Get("image").Text(), node.Text()))
}

// Entry returns the value of a key of a mapping, and the line of the key.
func Entry(mapping yamldoc.Node, name string) (value yamldoc.Node, line int) {
	for key, value := range mapping.Pairs() {
		if key.Text() == name {
			return value, key.Place().Line
		}
	}
	return yamldoc.Node{}, 0
}
