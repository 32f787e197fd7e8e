package schema

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/text/words"
)

// A Set is the types of a schema and of all that it imports. It is safe for concurrent use.
type Set struct {
	path string
	// files starts with the well-known types. named are those that the user gave, not their imports.
	files, named []*file
	root         symbol
	messages     []*symbol
}

// Message returns the type with this full name, or nil.
func (s *Set) Message(fullName string) *Message {
	if found := s.root.below(fullName); found != nil {
		return found.message
	}
	return nil
}

// Choose returns the message that a full name stands for, or the end of one. With no name it
// is the schema's only top-level message. It fails if a type that the message needs is unusable.
func (s *Set) Choose(name string) (*Message, error) {
	m := s.Message(strings.TrimPrefix(name, "."))
	var err error
	switch {
	case name == "":
		m, err = s.onlyMessage()
	case m == nil:
		m, err = s.byShortName(name)
	}
	if err != nil {
		return nil, err
	}
	return m, firstError(m)
}

// names returns the full names of the messages that a user could mean, among those that pass.
func (s *Set) names(passes func(*symbol) bool) (names []string) {
	for _, m := range s.messages {
		if !m.message.isMapEntry && passes(m) {
			names = append(names, m.fullName)
		}
	}
	return names
}

// topLevel returns the messages of the named files, or of their imports if they have none.
func (s *Set) topLevel() []string {
	isNamed := map[*file]bool{}
	for _, f := range s.named {
		isNamed[f] = true
	}
	names := s.names(func(m *symbol) bool { return isNamed[m.file] && m.parent.file == nil })
	if len(names) == 0 {
		return s.names(func(m *symbol) bool { return !m.file.isBuiltIn && m.parent.file == nil })
	}
	return names
}

func (s *Set) onlyMessage() (*Message, error) {
	switch names := s.topLevel(); len(names) {
	case 0:
		return nil, fmt.Errorf("%s defines no message; give --schema the .proto or descriptor set that does", s.path)
	case 1:
		return s.Message(names[0]), nil
	default:
		return nil, fmt.Errorf("%s has %d messages; choose with --schema-type: %s", s.path, len(names), list(names))
	}
}

func (s *Set) byShortName(name string) (*Message, error) {
	suffix := "." + name
	matches := s.names(func(m *symbol) bool { return strings.HasSuffix(m.fullName, suffix) && !m.file.isBuiltIn })
	if len(matches) == 0 {
		matches = s.names(func(m *symbol) bool { return strings.HasSuffix(m.fullName, suffix) })
	}
	switch len(matches) {
	case 0:
		return nil, s.noSuchMessage(name)
	case 1:
		return s.Message(matches[0]), nil
	}
	return nil, fmt.Errorf("more than one message of %s is called %s; choose %s", s.path, name, list(matches))
}

func (s *Set) noSuchMessage(name string) error {
	all := s.names(func(m *symbol) bool { return !m.file.isBuiltIn })
	if len(all) == 0 {
		_, err := s.onlyMessage()
		return err
	}
	var advice string
	if len(all) > 1 {
		advice = fmt.Sprintf(" (the nearest is %s)", nearest(name, all))
	}
	return fmt.Errorf("%s has no message %.200q%s; choose %s", s.path, name, advice, list(s.topLevel()))
}

// nearest compares the last parts of the names, since a user may leave out the package.
func nearest(name string, fullNames []string) string {
	const longestCompared = 64
	lastPart := func(name string) string {
		part := name[strings.LastIndexByte(name, '.')+1:]
		return strings.ToLower(part[:min(len(part), longestCompared)])
	}
	parts := make([]string, len(fullNames))
	for i, fullName := range fullNames {
		parts[i] = lastPart(fullName)
	}
	return fullNames[slices.Index(parts, words.Nearest(lastPart(name), parts))]
}

func list(names []string) string {
	const mostListed = 40
	switch {
	case len(names) < 2:
		return strings.Join(names, "")
	case len(names) > mostListed:
		return fmt.Sprintf("%s or one of %d more", strings.Join(names[:mostListed], ", "), len(names)-mostListed)
	}
	return words.Or(names)
}

// firstError looks through every type that a message can hold.
func firstError(m *Message) error {
	queue := []*Message{m}
	isQueued := map[*Message]bool{m: true, nil: true}
	for ; len(queue) > 0; queue = queue[1:] {
		if queue[0].Err != nil {
			return queue[0].Err
		}
		for _, f := range queue[0].Fields {
			if !isQueued[f.Message] {
				isQueued[f.Message] = true
				queue = append(queue, f.Message)
			}
		}
	}
	return nil
}
