package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

// This file works out what a command prints, as far as that is known: for echo and printf, for the
// commands that find a program or name this instance, and for a function that ends in one of these.

var (
	perInstanceCommands = []string{"hostname", "uuidgen", "uname -n", "cat /etc/hostname", "cat /proc/sys/kernel/random/uuid"}
	findingCommands     = []string{"which", "command -v", "type -p", "type -P"}
)

// A capture collects the output of a command substitution.
type capture struct {
	outputs []field
	unsure  bool // something else may be printed too
}

// substitute follows the commands of $(...), and keeps their output for the word's expansion.
func (s *script) substitute(substitution *syntax.CmdSubst) {
	outer, c := s.capture, &capture{}
	s.capture = c
	s.inScope(func() { s.run(substitution.Stmts) })
	s.capture = outer

	output := newField(model.NamedUnknown(firstProgram(substitution.Stmts)), nil)
	output.pieces[0].guesses = s.fallbackOf(substitution.Stmts)
	if len(c.outputs) == 1 && !c.unsure && c.outputs[0].text != "" {
		output = c.outputs[0]
	}
	// In $(command -v mosquitto_pub || echo /opt/mosquitto_pub) either output names the client.
	if len(c.outputs) > 0 && strings.HasPrefix(c.outputs[0].text, unknown+"/") && holdsClient(c.outputs[:1]) {
		output = c.outputs[0]
	}
	s.outputs[substitution] = output
}

func firstProgram(statements []*syntax.Stmt) string {
	if len(statements) == 1 {
		if call, ok := statements[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			return path.Base(call.Args[0].Lit())
		}
	}
	return ""
}

// mayPrint records that something unknown may be printed.
func (s *script) mayPrint() {
	if s.capture != nil {
		s.capture.unsure = true
	}
}

// print records the output of a command that is not a function.
func (s *script) print(statement *syntax.Stmt, args []field) {
	if s.capture == nil || redirectsOutput(statement) {
		return
	}
	if output, known := outputOf(args); known {
		s.capture.outputs = append(s.capture.outputs, output)
	} else {
		s.mayPrint()
	}
}

func redirectsOutput(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		return r.N == nil && (r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.DplOut)
	})
}

func outputOf(args []field) (field, bool) {
	program, last := path.Base(args[0].text), args[len(args)-1].text
	switch program {
	case "echo":
		text := joinFields(args[1:], " ")
		return text, !strings.HasPrefix(text.text, "-") && !strings.Contains(text.text, `\`)
	case "printf":
		return formatted(args[1:])
	}
	line := strings.TrimSpace(program + " " + joinFields(args[1:], " ").text)
	switch {
	case slices.Contains(findingCommands, strings.TrimSuffix(line, " "+last)):
		return newField(unknown+"/"+last, nil), true
	case slices.Contains(perInstanceCommands, line) || slices.Contains(perInstanceCommands, program):
		return newField(model.Named(model.UnknownPerInstance, path.Base(strings.Split(line, " -")[0])), nil), true
	}
	return field{}, false
}

// formatted returns what printf makes of a format that has only %s and %d, and a value for each.
func formatted(args []field) (field, bool) {
	if len(args) == 0 {
		return field{}, false
	}
	format, values := args[0], args[1:]
	format = format.slice(0, len(strings.TrimSuffix(format.text, `\n`)))
	if strings.Contains(format.text, `\`) || strings.HasPrefix(format.text, "-") || len(format.text) > longestValue {
		return field{}, false
	}
	var parts []field
	for {
		before, after, found := strings.Cut(format.text, "%")
		if !found {
			return joinFields(append(parts, format), ""), len(values) == 0
		}
		if len(values) == 0 || !strings.HasPrefix(after, "s") && !strings.HasPrefix(after, "d") {
			return field{}, false
		}
		parts = append(parts, format.slice(0, len(before)), values[0])
		format, values = format.suffix(after[1:]), values[1:]
	}
}
