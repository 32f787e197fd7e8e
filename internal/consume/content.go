package consume

import (
	"errors"
	"fmt"
	"strings"

	"example.com/mq/internal/payload/codec"
	"example.com/mq/internal/payload/expr"
	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/internal/payload/record"
	"example.com/mq/pkg/client"
)

// Content has --decode, --where and --select. Each may be nil. Several loops may share one.
type Content struct {
	Decoder *codec.Decoder
	// Where and Select are compiled with [Variables].
	Where, Select *expr.Expr
}

// Variables returns the names that an expression on a message may use.
func Variables() []string { return []string{"$topic", "$levels", "$qos", "$retain", "$properties"} }

// CanSkip reports whether a message may be left out, or fail, for what it holds.
func (c Content) CanSkip() bool { return c != Content{} }

func (c Content) decode(m *Message) {
	if c.Decoder != nil {
		m.Decoded, m.Err = c.Decoder.Decode(&m.Message)
	}
}

// evaluate runs the expressions, and reports whether --where wants the message.
// That means nothing once the message has an error.
func (c Content) evaluate(m *Message) (wanted bool) {
	if m.Err != nil || c.Where == nil && c.Select == nil {
		return true
	}
	input, notJSON := c.inputOf(m)
	if errors.Is(notJSON, jsonvalue.ErrTooDeep) || errors.Is(notJSON, jsonvalue.ErrTooLarge) {
		m.Err = fmt.Errorf("cannot read the payload: %w", notJSON)
		return false
	}
	wanted = true
	if c.Where != nil {
		wanted, m.Err = c.Where.IsTrue(input)
	}
	if c.Select != nil && wanted && m.Err == nil {
		m.Selected, m.Err = c.Select.Texts(input)
	}
	if m.Err != nil && notJSON != nil {
		m.Err = fmt.Errorf("%w (the payload was taken as text, since %w)", m.Err, notJSON)
	}
	return wanted
}

// inputOf gives "." the decoded payload, or else its JSON, or else its text. In that case it says why.
func (c Content) inputOf(m *Message) (input expr.Input, notJSON error) {
	text := m.Content()
	value, notJSON := c.parse(text)
	if notJSON != nil {
		value = string(text)
	}
	var levels, properties any
	if c.mentions("$levels") {
		levels = levelsOf(m.Topic)
	}
	if c.mentions("$properties") {
		properties = propertiesOf(m.Delivery)
	}
	return expr.Input{Value: value, Size: len(text), Variables: []any{m.Topic, levels, int(m.QoS), m.Retain, properties}}, notJSON
}

// parse leaves out the members that no expression can read.
func (c Content) parse(text []byte) (any, error) {
	var names []string
	for _, e := range [...]*expr.Expr{c.Where, c.Select} {
		if e == nil {
			continue
		}
		fields, known := e.Fields()
		if !known {
			return jsonvalue.ParseMaps(text)
		}
		names = append(names, fields...)
	}
	return jsonvalue.ParseFields(text, names)
}

func (c Content) mentions(variable string) bool {
	return c.Where != nil && c.Where.Mentions(variable) || c.Select != nil && c.Select.Mentions(variable)
}

func levelsOf(topic string) []any {
	var levels []any
	for level := range strings.SplitSeq(topic, "/") {
		levels = append(levels, level)
	}
	return levels
}

// propertiesOf returns the same object as "properties" in a line of mq sub --json.
func propertiesOf(d *client.Delivery) any {
	properties, _ := jsonvalue.ParseMaps([]byte(record.Properties(d))) // mq has just written it
	return properties
}
