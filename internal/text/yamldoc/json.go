package yamldoc

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseJSON builds the tree of valid JSON. The YAML parser would refuse some of it, such as \/, a
// surrogate pair or a leading tab. Counting columns is slow in a file that is one long line, so
// each node has no Line, and has its offset in the text as its Column.
func parseJSON(text string) *yaml.Node {
	open := []*yaml.Node{{}}
	for at := 0; at < len(text); {
		switch text[at] {
		case ' ', '\t', '\r', '\n', ',', ':':
			at++
		case '}', ']':
			open = open[:len(open)-1]
			at++
		default:
			n, size := jsonNode(text[at:])
			n.Column = at
			parent := open[len(open)-1]
			parent.Content = append(parent.Content, n)
			if n.Kind != yaml.ScalarNode {
				open = append(open, n)
			}
			at += size
		}
	}
	return open[0].Content[0]
}

// jsonNode returns the node that a part of valid JSON starts with, and the size of its first token.
func jsonNode(text string) (n *yaml.Node, size int) {
	switch text[0] {
	case '{':
		return &yaml.Node{Kind: yaml.MappingNode}, 1
	case '[':
		return &yaml.Node{Kind: yaml.SequenceNode}, 1
	case '"':
		value, size := jsonString(text)
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}, size
	}
	size = strings.IndexAny(text, " \t\r\n,]}")
	if size < 0 {
		size = len(text)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: text[:size]}, size
}

func jsonString(text string) (value string, size int) {
	end, hasEscape := 1, false
	for text[end] != '"' {
		if text[end] == '\\' {
			hasEscape = true
			end++
		}
		end++
	}
	if !hasEscape && utf8.ValidString(text[1:end]) {
		return text[1:end], end + 1
	}
	var decoded string
	_ = json.Unmarshal([]byte(text[:end+1]), &decoded) // the whole text is known to be valid
	return decoded, end + 1
}

// jsonFault says where and why a file is not valid JSON.
func jsonFault(s *source) error {
	err := json.Unmarshal([]byte(s.file.Text), new(json.RawMessage))
	offset := 0
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(int(fault.Offset)-1, 0)
	}
	return s.outer(s.file.PlaceOf(offset)).Errorf("it is not valid JSON: %w", err)
}
