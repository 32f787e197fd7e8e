// Package smarthome is what the readers of Home Assistant, ESPHome, openHAB and Node-RED have in
// common: how a setting becomes a use, and the YAML tags that the first two share.
package smarthome

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// LongestTopic is the most bytes that variables may expand to. A longer text is unknown.
const LongestTopic = 4096

// A Topic is the text of a topic, or of a part of one, with marks for its unknowns.
type Topic struct {
	Text string
	// Reason is for [model.Use.Reason].
	Reason string
}

// Unknown returns a topic of which only a name is known.
func Unknown(name, reason string) Topic { return Topic{model.NamedUnknown(name), reason} }

// A Setting is what a file says about a topic besides its text.
type Setting struct {
	Role model.Role
	// QoS and Retain are as they are written, and are empty if they are not.
	QoS, Retain string
	// Statement is the first line of the entry that holds the setting.
	Statement int
}

// Use returns the use of a topic with this setting.
func (s Setting) Use(topic Topic, at textfile.Place) *model.Use {
	u := model.NewUse(s.Role, textfile.Value{Text: topic.Text, Place: at})
	u.Statement = int32(s.Statement)
	u.Retain = s.Role == model.Publish && IsTrue(s.Retain)
	if s.QoS == "0" || s.QoS == "1" || s.QoS == "2" {
		u.QoS = int(s.QoS[0] - '0')
	}
	if model.IsUnresolved(topic.Text) {
		u.Reason = topic.Reason
	}
	return u
}

// AddComment records a filter that an unquoted # has turned into a comment, if the value is one.
func (s Setting) AddComment(document *model.Document, value yamldoc.Node) {
	if comment, found := value.HashComment(); found && s.Role == model.Subscribe {
		document.YAMLComments = append(document.YAMLComments, s.Use(Topic{Text: comment.Text}, comment.Place))
	}
}

// IsTrue reports whether text is one of the ways to write true.
func IsTrue(text string) bool {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "enable", "1":
		return true
	}
	return false
}

// IsFalse reports whether text is one of the ways to write false.
func IsFalse(text string) bool {
	switch strings.ToLower(text) {
	case "false", "no", "off", "disable", "0":
		return true
	}
	return false
}

// ReplaceBetween returns text with the result of replace in place of each part from open to closing.
func ReplaceBetween(text, open, closing string, replace func(inner string) string) string {
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(text, open)
		inner, after, found := strings.Cut(rest, closing)
		if !found {
			return b.String() + text
		}
		b.WriteString(before)
		b.WriteString(replace(inner))
		text = after
	}
}

// ExpressionName returns a name for the value of an expression: the last name in
// its first path, so that trigger.event.data.room|lower is called room.
func ExpressionName(expression string) string {
	start := strings.IndexFunc(expression, IsNameCharacter)
	if start < 0 {
		return ""
	}
	path := expression[start:]
	if end := strings.IndexFunc(path, func(r rune) bool { return r != '.' && !IsNameCharacter(r) }); end >= 0 {
		isMethod := path[end] == '(' && strings.Contains(path[:end], ".")
		path = path[:end]
		if isMethod {
			path = path[:strings.LastIndexByte(path, '.')]
		}
	}
	return path[strings.LastIndexByte(path, '.')+1:]
}

// IsNameCharacter reports whether r can be in the name of a variable.
func IsNameCharacter(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// NameAt returns the name that text starts with, or "".
func NameAt(text string) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, IsNameCharacter))]
}
