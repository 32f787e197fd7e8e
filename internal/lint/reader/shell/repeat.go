package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// This file spares following a call again that would go just as it did before. Without it, the
// work would grow with the number of ways to reach a call, and not with the size of the script.

// A variableRead is a look at a variable, which was found in the scope of some depth.
type variableRead struct {
	variable string
	depth    int
}

// A pastCall is the last call that a command made of a function.
type pastCall struct {
	function          *function
	args              []field
	guarded, unrolled bool
	inputs            map[string]value // the caller's variables that it read

	called *frame
	body   *scope
	calls  int // of clients
}

// repeatCall applies the effects of the command's last call if this one is the same, and reports whether it is.
func (s *script) repeatCall(f *function, c command) bool {
	past := s.pastCalls[c.call]
	if past == nil || past.function != f || s.capture != nil || past.guarded != s.frame.isGuarded() || past.unrolled != (s.unrolling > 0) {
		return false
	}
	if !slices.EqualFunc(past.args, c.args, haveSameText) {
		return false
	}
	s.spent += costOfPiece * (len(past.inputs) + len(past.body.values))
	for variable, input := range past.inputs {
		v := s.lookUp(variable)
		if v.known != input.known || !haveSameItems(v, input) || !slices.Equal(v.guesses, input.guesses) {
			return false
		}
	}
	s.clientCalls += past.calls
	s.returnFrom(past.called, past.body)
	return true
}

// rememberCall runs a call, and keeps it unless it had a use at the place of a caller further out.
func (s *script) rememberCall(f *function, c command) (*frame, *scope) {
	firstRead, calls, outermost := len(s.reads), s.clientCalls, s.outermostCaller
	s.outermostCaller = maxCallDepth
	called, body := s.runCall(f, c)
	isOwn := s.outermostCaller >= called.depth
	s.outermostCaller = min(s.outermostCaller, outermost)

	reads := slices.Clone(s.reads[firstRead:])
	s.reads = s.reads[:firstRead]
	inputs := map[string]value{}
	for _, r := range reads {
		if _, seen := inputs[r.variable]; !seen && r.depth < body.depth {
			inputs[r.variable] = s.lookUp(r.variable)
		}
	}
	if isOwn && !body.included {
		if s.pastCalls == nil {
			s.pastCalls = map[*syntax.CallExpr]*pastCall{}
		}
		s.pastCalls[c.call] = &pastCall{f, c.args, s.frame.isGuarded(), s.unrolling > 0, inputs, called, body, s.clientCalls - calls}
	}
	return called, body
}
