package avro

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/payload/jsonvalue"
)

// mostShown is how many characters of a value an error has.
const mostShown = 40

// A mismatch is a value that does not fit its type. Most are from branches that
// were only tried, so the text is not made until it is asked for.
type mismatch struct {
	// path has the names and indexes that lead to the value, the innermost first.
	path []any
	// wanted is set if the value as a whole is not of that type. Otherwise there is a problem.
	wanted    *node
	value     any
	problem   func() string
	inDefault bool
}

func wrongType(n *node, value any) error { return &mismatch{wanted: n, value: value} }

func mismatchf(format string, args ...any) error {
	return &mismatch{problem: func() string { return fmt.Sprintf(format, args...) }}
}

// within adds a name or an index to the path of a mismatch.
func within[T string | int](step T, err error) error {
	if m, ok := errors.AsType[*mismatch](err); ok {
		m.path = append(m.path, step)
	}
	return err
}

// isInside reports whether the value has the right shape, and a fault further in.
func (m *mismatch) isInside() bool { return len(m.path) > 0 || m.wanted == nil }

func (m *mismatch) Error() string {
	var text strings.Builder
	for _, step := range slices.Backward(m.path) {
		if name, isName := step.(string); isName {
			fmt.Fprintf(&text, ".%.100s", name)
		} else {
			fmt.Fprintf(&text, "[%d]", step)
		}
	}
	if len(m.path) > 0 {
		text.WriteString(": ")
	}
	if m.inDefault {
		text.WriteString("the default in the schema is wrong: ")
	}
	if m.wanted == nil {
		return text.String() + m.problem()
	}
	return fmt.Sprintf("%s%s is not %.500s", &text, jsonvalue.Describe(m.value, mostShown), m.wanted.wanted())
}

// wanted describes the JSON that a type takes.
func (n *node) wanted() string {
	if n.logical != nil {
		return n.logical.wanted()
	}
	switch n.kind {
	case kindNull:
		return "null"
	case kindInt:
		return "an int, a whole number of 32 bits"
	case kindLong:
		return "a long, a whole number of 64 bits"
	case kindBytes:
		return "bytes in base64"
	case kindFixed:
		return fmt.Sprintf("%d bytes in base64", n.size)
	case kindEnum:
		return "one of " + strings.Join(n.symbols, ", ")
	case kindRecord:
		return "an object for the record " + n.name
	case kindArray:
		return "an array"
	case kindUnion:
		var choices []string
		for _, branch := range n.branches {
			choices = append(choices, branch.wanted())
		}
		return "any of these: " + strings.Join(choices, "; ")
	default:
		return "a " + string(n.kind)
	}
}
