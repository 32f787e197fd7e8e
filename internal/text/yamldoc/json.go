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
		place, parent := file.PlaceOf(len(file.Text)-len(rest)), open[len(open)-1]
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: place.Line, Column: place.Column()}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind, open = yaml.MappingNode, append(open, n)
		case json.Delim('['):
			n.Kind, open = yaml.SequenceNode, append(open, n)
		case nil:
			n.Value = "null"
		default:
			if n.Value = fmt.Sprint(token); rest[0] == '"' {
				n.Style = yaml.DoubleQuotedStyle
			}
		}
		parent.Content = append(parent.Content, n)
	}
}

// jsonFault says where and why a file is not valid JSON.
func jsonFault(file *textfile.File) error {
	err, offset := json.Unmarshal([]byte(file.Text), new(json.RawMessage)), 0
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(int(fault.Offset)-1, 0)
	}
	return file.PlaceOf(offset).Errorf("it is not valid JSON: %w", err)
}
