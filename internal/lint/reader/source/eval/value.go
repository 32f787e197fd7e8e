package eval

import (
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/source/outline"
)

// A Kind says what a value is.
type Kind byte

// The kinds.
const (
	Unknown Kind = iota
	Null
	Text // it may have unknown parts
	Number
	Boolean
	List
	Record // a literal with keys
	Object // made by a constructor
	Class
	Module
	Function
)

// A Value is what an expression stands for.
type Value struct {
	Kind Kind
	// Text is that of a text, a number or a boolean. For the other kinds it is a name for people.
	Text string
	// Entries are the items of a list, the fields of a record, or the arguments of an object.
	Entries []Entry
	// positions has the index of each entry of a table, which is a record whose keys are all written out.
	positions map[string]int
	// IsTuple is set for a list in round brackets, and isSample for one whose entries stand for any number of items.
	IsTuple  bool
	isSample bool
	// isGiven is set for an unknown that a caller passed, and that so takes the place of any default.
	isGiven bool
	// isDoubtful is set for a value that may never get to where it is needed. So it is with its parts.
	isDoubtful bool
	// symbol is the name of an unknown that is a constant, such as a member of an enum.
	symbol string
	// Stored is the expression that a guess took the value from.
	Stored outline.Span

	scope *outline.Scope // the class, or the root of the module, where the project has it
	frame *Frame         // the call that made an object
}

// An Entry is a part of a value. It is only evaluated when it is needed.
type Entry struct {
	Name string
	Key  Expression // for a key that has to be computed
	Expression
}

// An Expression is code together with the calls that led to it.
type Expression struct {
	outline.Span
	Frame *Frame
	value *Value // it takes the place of the code
}

// At returns another span with the same calls.
func (x Expression) At(s outline.Span) Expression { return Expression{Span: s, Frame: x.Frame} }

func constant(v Value) Entry { return Entry{Expression: Expression{value: &v}} }

// A Frame is a call of a function. It gives that function's parameters their values.
type Frame struct {
	Function  *outline.Scope
	Arguments []outline.Argument
	// Caller has the calls in which the arguments are evaluated, and Outer those for any other function's parameters.
	Caller, Outer *Frame
}

func unknown(name string) Value { return Value{Text: name} }

// longestText bounds a text, since each concatenation can double it. MQTT allows no longer topic.
const longestText = 1 << 16

func text(s string) Value {
	if len(s) > longestText {
		return unknown("")
	}
	return Value{Kind: Text, Text: s}
}

// String returns the value as it would stand in a topic, with a mark for what is not known.
func (v Value) String() string {
	if v.Kind == Text || v.Kind == Number {
		return v.Text
	}
	if v.Kind == Boolean {
		return model.NamedUnknown("")
	}
	return model.NamedUnknown(v.Text)
}

// isBlank reports whether a value says nothing of a topic. An empty text is taken to be filled in later.
func (v Value) isBlank() bool {
	return v.Kind == Unknown || v.Kind == Null || v.Kind == Text && v.Text == "" || (v.Kind == List || v.Kind == Record) && len(v.Entries) == 0
}

// isConstant reports whether a value is a text or a number with no unknown part.
func (v Value) isConstant() bool {
	return (v.Kind == Text || v.Kind == Number) && !model.HasUnknown(v.Text)
}

// isFixed reports whether a value can decide a condition.
func (v Value) isFixed() bool {
	return v.isConstant() || v.Kind == Null || v.Kind == Boolean || v.symbol != ""
}

// named gives an unknown the name of the variable that holds it.
func (v Value) named(name string) Value {
	if v.Kind != Text && v.Kind != Number && v.Kind != Boolean && (v.Kind != Object || v.Text == "") {
		v.Text = strings.Trim(name[strings.LastIndexByte(name, '.')+1:], "_")
	}
	return v
}

func number(literal string) Value {
	if _, err := strconv.Atoi(literal); err != nil || len(literal) > 1 && literal[0] == '0' {
		return unknown("")
	}
	return Value{Kind: Number, Text: literal}
}

// common returns the levels that some texts all start and end with, around an unknown.
func common(values []Value) Value {
	const longest = 1000
	if len(values) < 2 || slices.ContainsFunc(values, func(v Value) bool { return v.Kind != Text || len(v.Text) > longest }) {
		return unknown("")
	}
	start, end := strings.Split(values[0].Text, "/"), strings.Split(values[0].Text, "/")
	fewest := len(start)
	for _, v := range values[1:] {
		levels := strings.Split(v.Text, "/")
		fewest = min(fewest, len(levels))
		for len(start) > len(levels) || !slices.Equal(start, levels[:len(start)]) {
			start = start[:len(start)-1]
		}
		for len(end) > len(levels) || !slices.Equal(end, levels[len(levels)-len(end):]) {
			end = end[1:]
		}
	}
	if len(start)+len(end) == 0 || len(start)+len(end) >= fewest {
		return unknown("")
	}
	return text(strings.Join(slices.Concat(start, []string{model.NamedUnknown("")}, end), "/"))
}

// changeKnown applies change to a text in a way that leaves the names of its unknowns alone.
func changeKnown(v Value, change func(string) string) Value {
	if v.Kind != Text {
		return v
	}
	var marks []string
	changed := change(model.ReplaceUnknowns(v.Text, func(mark rune, name string) string {
		marks = append(marks, model.Named(mark, name))
		return string(model.Unknown)
	}))
	const standIn = "\ufde2"
	parts := strings.Split(strings.ReplaceAll(changed, string(model.Unknown), standIn), standIn)
	if len(parts) != len(marks)+1 {
		return text(changed)
	}
	for i, mark := range marks {
		parts[i] += mark
	}
	return text(strings.Join(parts, ""))
}
