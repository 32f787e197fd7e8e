package model

import (
	"fmt"

	"example.com/mq/internal/text/textfile"
)

// A Severity is "error" or "warning".
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Finding is one mistake. Users' text in its sentences is quoted.
type Finding struct {
	Rule     string // the rule's id
	Severity Severity
	textfile.Place
	Message string
	Fix     string
	Example string // a topic that proves it, if one does

	Subject *Subject
	// Related is the other place of a mistake that is in one of two, or nil.
	Related *Subject
}

// Finding returns a finding at a byte of the subject. Its rule and its severity are
// filled in when a rule reports it.
func (s *Subject) Finding(offset int, format string, args ...any) *Finding {
	return &Finding{Place: s.At(offset), Message: fmt.Sprintf(format, args...), Subject: s}
}

// WithFix sets the advice, and returns f.
func (f *Finding) WithFix(format string, args ...any) *Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// WithExample sets the topic that proves the finding, and returns f.
func (f *Finding) WithExample(topic string) *Finding {
	f.Example = topic
	return f
}
