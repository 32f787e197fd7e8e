package consume

import (
	"cmp"
	"fmt"
	"slices"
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
	text := m.Content()
	value, notJSON := c.valueOf(text)
	if jsonvalue.IsPastLimit(notJSON) {
		m.Err = fmt.Errorf("cannot read the payload: %w", notJSON)
		return false
	}
	d := m.Delivery // a function that held m would put every message on the heap
	input := expr.Input{Value: value, Size: len(text), Variable: func(name string) any { return variableOf(d, name) }}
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

// valueOf returns what "." is: the JSON of a text, or else the text itself. In that case it says why.
func (c Content) valueOf(text []byte) (value any, notJSON error) {
	if names, known := c.fields(); known {
		value, notJSON = jsonvalue.ParseFields(text, names)
	} else {
		value, notJSON = jsonvalue.ParseMaps(text)
	}
	if notJSON != nil {
		return string(text), notJSON
	}
	return value, nil
}

// fields returns the only members of a payload that the expressions can read, if that is known.
func (c Content) fields() (names []string, known bool) {
	if c.Where == nil || c.Select == nil {
		return cmp.Or(c.Where, c.Select).Fields()
	}
	judged, judgedKnown := c.Where.Fields()
	selected, selectedKnown := c.Select.Fields()
	return slices.Concat(judged, selected), judgedKnown && selectedKnown
}

func variableOf(d *client.Delivery, name string) any {
	switch name {
	case "$topic":
		return d.Topic
	case "$levels":
		return levelsOf(d.Topic)
	case "$qos":
		return int(d.QoS)
	case "$retain":
		return d.Retain
	}
	return propertiesOf(d)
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
