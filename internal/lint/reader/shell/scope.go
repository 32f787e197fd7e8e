package shell

import (
	"slices"

	"example.com/mq/internal/lint/model"
)

// A value is what is known of a variable.
type value struct {
	known  bool
	items  []field   // an array's items, or a scalar as one item
	keys   []field   // those of the items, if the array is associative
	from   *argument // for the positional parameters: the call, to which a missing one is traced
	time   int       // of the script's clock, when it was set
	local  bool
	client bool // it is the command line of one of mosquitto's clients, or the start of one
	// guesses are texts that it may have, if it is not known.
	guesses []string
}

// item returns one item of a value. An argument that the caller left out is empty.
func (v value) item(index int) ([]field, bool) {
	if index < 0 {
		return nil, false
	}
	if slices.ContainsFunc(v.items[:min(index+1, len(v.items))], isSpread) {
		return nil, false
	}
	if index < len(v.items) {
		return v.items[index : index+1], true
	}
	return []field{newField("", v.from)}, v.from != nil
}

// A jump is a command that keeps the ones after it from running. A greater one leaves more.
type jump byte

const (
	noJump jump = iota
	nextTurn
	leaveLoop
	leaveFunction
	leaveScript
)

// A scope holds what a branch, a subshell or a function has done to the variables of the scope around it.
type scope struct {
	outer  *scope
	depth  int
	values map[string]value
	// inherits reports whether a variable of the outer scope is seen here. If it is nil, all are.
	inherits func(variable string) bool

	// These are times of the script's clock. Values older than unreadCode are unknown, and
	// so are those older than unknownCall if some function sets their variable.
	unreadCode, unknownCall int

	jump     jump
	included bool // a file was included here
}

func (sc *scope) put(variable string, v value) {
	if sc.values == nil {
		sc.values = map[string]value{}
	}
	sc.values[variable] = v
}

func (sc *scope) inner() *scope {
	return &scope{outer: sc, depth: sc.depth + 1, unreadCode: sc.unreadCode, unknownCall: sc.unknownCall}
}

// inScope runs do in a scope of its own, and returns that. Nothing of it lasts unless it is merged.
func (s *script) inScope(do func()) *scope {
	inner := s.scope.inner()
	s.scope = inner
	do()
	s.scope = inner.outer
	return inner
}

func (s *script) lookUp(variable string) value { return s.lookUpIn(s.scope, variable) }

func (s *script) lookUpIn(start *scope, variable string) value {
	hidden := false
	for sc := start; sc != nil; sc = sc.outer {
		v, found := sc.values[variable]
		if !found {
			hidden = hidden || sc.inherits != nil && !sc.inherits(variable)
			continue
		}
		s.noteRead(variable, sc.depth)
		outdated := v.time < start.unreadCode || v.time < start.unknownCall && s.isSetByFunction(variable)
		if hidden || outdated && !v.local {
			v = either(variable, v, value{})
		}
		if hidden {
			v.guesses = nil
		}
		return v
	}
	s.noteRead(variable, 0)
	return value{}
}

func (s *script) noteRead(variable string, depth int) {
	if s.frame != nil {
		s.reads = append(s.reads, variableRead{variable, depth})
	}
}

// now returns a time that is later than every one before.
func (s *script) now() int {
	s.clock++
	return s.clock
}

// longestValue bounds a known value, since a script can double one on each line.
const longestValue = 4096

// set gives a variable its items, or makes it unknown if they are too long or empty.
func (s *script) set(variable string, items []field) {
	size, pieces, fromCaller := 0, 0, false
	for _, item := range items {
		size += len(item.text)
		pieces += len(item.pieces)
		fromCaller = fromCaller || item.argument() != nil
	}
	v := value{time: s.now(), local: s.frame.isLocal(variable)}
	// An empty value is usually a setting for the user to fill in.
	if max(size, pieces) <= longestValue && (size > 0 || fromCaller || len(items) == 0) {
		v.known, v.items, v.client = true, namedAfter(variable, items), holdsClient(items)
	}
	s.scope.put(variable, v)
}

// namedAfter gives the variable's name to a value that is one unknown, unless a caller has named it.
func namedAfter(variable string, items []field) []field {
	if len(items) != 1 || !isOneUnknown(items[0].text) || startsWithUnsetPrefix(items[0].text) {
		return items
	}
	name := nameOfUnknown(items[0].text)
	if items[0].argument() != nil && name != "" && name[0] > '9' {
		return items
	}
	mark := model.Unknown
	model.ReplaceUnknowns(items[0].text, func(m rune, _ string) string {
		mark = max(mark, m)
		return ""
	})
	if mark > model.UnknownPerInstance {
		return items
	}
	named := items[0].withText(model.Named(mark, variable))
	named.pieces[0].guesses = items[0].guessedTexts()
	return []field{named}
}

// forget makes unknown a variable that may have been changed.
func (s *script) forget(variable string) {
	if v := s.lookUp(variable); v.known {
		s.scope.put(variable, either(variable, v, value{time: s.now()}))
	}
}

// merge makes the current scope what it is after exactly one of some inner scopes has run.
func (s *script) merge(ways ...*scope) {
	least := leaveScript
	for _, way := range ways {
		least = min(least, way.jump)
		if way.jump == leaveFunction {
			s.frame.noteEarlyReturn(way)
		}
	}
	ways = slices.DeleteFunc(ways, func(way *scope) bool { return way.jump > least })
	// A condition around an include tests for the file, and that was found.
	if slices.ContainsFunc(ways, func(way *scope) bool { return way.included }) {
		ways = slices.DeleteFunc(ways, func(way *scope) bool { return !way.included })
	}
	merged, count := map[string]value{}, map[string]int{}
	for _, way := range ways {
		for variable := range way.values {
			v := s.lookUpIn(way, variable)
			if count[variable] > 0 {
				v = either(variable, merged[variable], v)
			}
			merged[variable] = v
			count[variable]++
		}
	}
	for variable, v := range merged {
		if count[variable] < len(ways) {
			v = either(variable, v, s.lookUp(variable))
		}
		s.scope.put(variable, v)
	}
	for _, way := range ways {
		s.scope.unreadCode = max(s.scope.unreadCode, way.unreadCode)
		s.scope.unknownCall = max(s.scope.unknownCall, way.unknownCall)
	}
	s.scope.jump = max(s.scope.jump, least)
}
