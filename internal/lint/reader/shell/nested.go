package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// This file follows code that is in a string, which the script has expanded once before it is run.

// maxNesting bounds how many strings are run inside each other.
const maxNesting = 8

func (s *script) eval(c command) {
	if src := s.parseString(c, joinFields(c.args[1:], " ")); src != nil {
		s.nesting++
		s.runSource(src)
		s.nesting--
	}
}

// runString follows the code that the program at an index of a command runs.
func (s *script) runString(c command, at int) {
	code, _ := stringOf(c.args, at)
	if code.text == nil {
		code.text = s.standardInput(c.statement)
	}
	// Behind sudo or docker, a shell has another environment.
	code.elsewhere = code.elsewhere || slices.ContainsFunc(c.args[:at], func(f field) bool {
		return slices.Contains([]string{"sudo", "doas", "docker", "docker-compose", "podman", "kubectl"}, programOf(f.text))
	})
	if code.text == nil {
		return
	}
	outer, outerImage := s.inHealthCheck, s.image
	s.image = cmp.Or(imageAmong(c.args), outerImage)
	s.inHealthCheck = outer || strings.HasPrefix(c.args[at].text, healthCommand)
	s.runInShell(c, code)
	s.inHealthCheck, s.image = outer, outerImage
}

// runWrittenScript follows a here-document that is a script, as installers write with cat or tee.
func (s *script) runWrittenScript(c command) {
	at := slices.IndexFunc(c.statement.Redirs, func(r *syntax.Redirect) bool { return r.Hdoc != nil })
	if at < 0 {
		return
	}
	written := strings.TrimLeft(s.source.textOf(c.statement.Redirs[at].Hdoc), blanks)
	if hasShellShebang(written) && MayCallMQTT(written) {
		s.runInShell(c, shellCode{text: new(s.hereDocument(c.statement.Redirs[at])), elsewhere: true})
	}
}

// skipForeignCode records a call of a client in the code that a command gives to another language, as to awk.
func (s *script) skipForeignCode(c command) {
	interpreters := []string{"awk", "gawk", "mawk", "lua", "node", "perl", "php", "python", "ruby", "parallel"}
	isInterpreter := func(f field) bool {
		return slices.Contains(interpreters, strings.TrimRight(programOf(f.text), "0123456789."))
	}
	at := slices.IndexFunc(c.args, isInterpreter)
	if at < 0 || at > 0 && !isWrapper(c.args[0].text) {
		return
	}
	if slices.ContainsFunc(c.args[at:], func(f field) bool { return ShowsCall(f.text) }) {
		s.results.skip(s.source, s.source.placeOf(c.call).Errorf("it names an MQTT client in the code that it gives to %s", programOf(c.args[at].text)))
	}
}

// standardInput returns the here-document or the here-string of a statement, or nil.
func (s *script) standardInput(statement *syntax.Stmt) *field {
	for _, r := range statement.Redirs {
		switch {
		case r.Hdoc != nil:
			return new(s.hereDocument(r))
		case r.Op == syntax.WordHdoc:
			return new(s.text(r.Word))
		}
	}
	return nil
}

// runInShell follows code in a shell of its own, which sees only the exported variables.
func (s *script) runInShell(c command, code shellCode) {
	src := s.parseString(c, *code.text)
	if src == nil {
		return
	}
	given := map[string]field{}
	for _, a := range c.call.Assigns {
		if a.Name != nil {
			given[a.Name.Value] = s.text(a.Value)
		}
	}
	s.mayPrint()
	functions, callEffects := s.functions, s.callEffects
	if code.elsewhere {
		s.functions, s.callEffects = map[string]*function{}, map[*function]effects{}
	}
	s.inScope(func() {
		s.scope.inherits = func(variable string) bool {
			if code.later {
				return variable != positional && s.writesOf(variable) <= 1
			}
			return !code.elsewhere && s.isExported(variable)
		}
		s.enter(&function{})
		s.scope.put(positional, value{known: len(code.args) > 0, items: code.args, local: true})
		for variable, text := range given {
			s.set(variable, []field{text})
		}
		s.nesting++
		s.runSource(src)
		s.nesting--
		s.leave()
	})
	if code.elsewhere {
		s.functions, s.callEffects = functions, callEffects
	}
}

// parseString parses a field as code. It returns nil past a limit.
func (s *script) parseString(c command, code field) *source {
	const costOfParsing = 16 // against running the same bytes again
	if s.nesting >= maxNesting || s.hasSpent(1) {
		s.skipOverLimit(c.call)
		return nil
	}
	s.spent += costOfParsing * (costOfPiece + len(code.text))
	var b textfile.ExcerptBuilder
	b.Put("", s.source.placeOf(c.call))
	var arguments []argumentSpan
	start := 0
	for i, p := range code.pieces {
		s.writePiece(&b, p)
		endsWord := i+1 < len(code.pieces) && code.pieces[i+1].text == " "
		if a := p.from.current(); a != nil && (endsWord || code.isTelling(i)) {
			arguments = append(arguments, argumentSpan{start, start + len(p.text), a})
		}
		start += len(p.text)
	}
	src := newSource(b.Excerpt())
	src.enclosingLine = cmp.Or(s.source.enclosingLine, s.source.placeOf(c.statement).Line)
	src.hasLostPrefix = strings.ContainsAny(code.text, string(model.UnsetShare)+string(model.UnsetQueue)+string(model.UnsetSys))
	if src.code.Text == code.text {
		src.arguments = arguments
	}
	for variable, n := range src.writes {
		s.otherWrites[variable] += n
	}
	// An unknown part may hold the quote that seems to be missing, so this is no fault of the script's.
	if src.mayCall {
		s.results.skip(s.source, append(src.skipped, src.err)...)
	}
	return src
}

// writePiece appends a piece with its place. Literal text is traced past the backslashes that it has lost.
func (s *script) writePiece(b *textfile.ExcerptBuilder, p piece) {
	code := s.source.code
	rest, at := p.text, min(p.at, len(code.Text))
	for p.literal && rest != "" {
		skip := strings.IndexByte(code.Text[at:min(at+longestTag, len(code.Text))], rest[0])
		if skip < 0 {
			break
		}
		at += skip
		n := 1
		for n < min(len(rest), len(code.Text)-at) && rest[n] == code.Text[at+n] {
			n++
		}
		b.Copy(code.Slice(at, at+n))
		rest, at = rest[n:], at+n
	}
	if rest != "" {
		b.Put(rest, code.PlaceOf(at))
	}
}
