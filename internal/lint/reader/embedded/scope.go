package embedded

import (
	"strings"

	"example.com/mq/internal/lint/model"
)

const (
	// longestValue bounds a known value, since a file can double one on each line.
	longestValue = 4096
	// maxDepth bounds how deeply scopes and default values are nested.
	maxDepth = 32
)

// A Scope holds variables, and hides those of the same names in the scope around it. A nil Scope is empty.
type Scope struct {
	outer  *Scope
	values map[string]string
}

// Inner returns a new scope within s.
func (s *Scope) Inner() *Scope { return &Scope{outer: s} }

// Set gives a variable its value. An empty one is taken to be for the user to fill in, and so is unknown.
func (s *Scope) Set(name, value string) {
	if value == "" || len(value) > longestValue {
		value = model.NamedUnknown(name)
	}
	if s.values == nil {
		s.values = map[string]string{}
	}
	s.values[name] = value
}

// Lookup returns the value of a variable, and whether it is set.
func (s *Scope) Lookup(name string) (value string, isSet bool) {
	for depth := 0; s != nil && depth < maxDepth; depth++ {
		if value, isSet := s.values[name]; isSet {
			return value, true
		}
		s = s.outer
	}
	return "", false
}

// AllowForUnreadFile records that a file of variables is missing. It might well set $queue, but hardly $share or $SYS.
func (s *Scope) AllowForUnreadFile() {
	if _, isSet := s.Lookup("queue"); !isSet {
		s.Set("queue", "")
	}
}

// namedIn returns the variables whose names are in code, or in the values of those.
// A command is given only these, so that its cost does not grow with the number of variables.
func (s *Scope) namedIn(code string) map[string]string {
	if s == nil {
		return nil
	}
	named := map[string]string{}
	for texts := []string{code}; len(texts) > 0; texts = texts[1:] {
		for name := range strings.FieldsFuncSeq(texts[0], func(r rune) bool { return r > 'z' || !isNameByte(byte(r)) }) {
			value, isSet := s.Lookup(name)
			if isSet && named[name] == "" {
				named[name] = value
				texts = append(texts, value)
			}
		}
	}
	return named
}
