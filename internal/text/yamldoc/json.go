package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mq/internal/text/textfile"
)

// parseJSON builds the tree of valid JSON. The YAML parser would refuse some of
// it, such as \/, a surrogate pair or a leading tab.
func parseJSON(file *textfile.File) *yaml.Node {
	decoder := json.NewDecoder(strings.NewReader(file.Text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for {
		rest := strings.TrimLeft(file.Text[decoder.InputOffset():], " \t\r\n,:")
		token, err := decoder.Token()
		if err != nil {
			return open[0].Content[0]
		}
		place := file.PlaceOf(len(file.Text) - len(rest))
		parent := open[len(open)-1]
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: place.Line, Column: place.Column()}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind = yaml.MappingNode
			open = append(open, n)
		case json.Delim('['):
			n.Kind = yaml.SequenceNode
			open = append(open, n)
		case nil:
			n.Value = "null"
		default:
			n.Value = fmt.Sprint(token)
			if rest[0] == '"' {
				n.Style = yaml.DoubleQuotedStyle
			}
		}
		parent.Content = append(parent.Content, n)
	}
}

// jsonFault says where and why a file is not valid JSON.
func jsonFault(file *textfile.File) error {
	err := json.Unmarshal([]byte(file.Text), new(json.RawMessage))
	offset := 0
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(int(fault.Offset)-1, 0)
	}
	return file.PlaceOf(offset).Errorf("it is not valid JSON: %w", err)
}
