package linefile

import (
	"strings"
	"unicode"
)

// A tag is a part of a template that is replaced when it is filled in.
type tag struct {
	start, end int
	name       string // of its variable, if it has one
	// isStatement is set for a condition, a loop or a comment, which write nothing themselves.
	isStatement bool
}

// brackets are the ways to write a tag. Of two that start alike, the longer comes first.
var brackets = [...]struct {
	open, close string
	isStatement bool
}{
	{"{{", "}}", false}, {"${", "}", false}, {"<%=", "%>", false},
	{"{%", "%}", true}, {"{#", "#}", true}, {"<%", "%>", true},
}

// A scanner finds the tags of a text. It keeps what it has searched for, so that
// many brackets that never close take no more than linear time.
type scanner struct {
	text      string
	lineEnd   int
	nextClose [len(brackets)]int
}

func findTags(text string) (tags []tag) {
	s := scanner{text: text}
	for at := 0; ; {
		skip := strings.IndexAny(text[at:], "{$<@%_")
		if skip < 0 {
			return tags
		}
		at += skip
		t, found := s.bracketedAt(at)
		if !found {
			t, found = variableAt(text, at)
		}
		if found {
			tags = append(tags, t)
		}
		at = max(at+1, t.end)
	}
}

// bracketedAt lets only a statement span lines.
func (s *scanner) bracketedAt(start int) (tag, bool) {
	for i, b := range brackets {
		if !strings.HasPrefix(s.text[start:], b.open) {
			continue
		}
		inside := start + len(b.open)
		if s.nextClose[i] < inside {
			before, _, _ := strings.Cut(s.text[inside:], b.close)
			s.nextClose[i] = inside + len(before)
		}
		if s.lineEnd < inside {
			s.lineEnd = lineEnd(s.text, inside)
		}
		closer := s.nextClose[i]
		if closer == len(s.text) {
			break
		}
		code := strings.Trim(s.text[inside:closer], "-~ \t")
		t := tag{start: start, end: closer + len(b.close), isStatement: b.isStatement || b.open == "{{" && isGoStatement(code)}
		if t.isStatement {
			return t, true
		}
		if closer < s.lineEnd {
			t.name = variableOf(code)
			return t, true
		}
	}
	return tag{}, false
}

func isGoStatement(code string) bool {
	for _, keyword := range []string{"if ", "else ", "range ", "with ", "define ", "/*"} {
		if strings.HasPrefix(code, keyword) {
			return true
		}
	}
	return code == "else" || code == "end"
}

// variableOf returns the name that an expression starts with, as site in "site | lower" or in "site:-home".
func variableOf(code string) string {
	code = strings.TrimLeft(code, ".$@")
	rest := strings.TrimLeftFunc(code, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '.' })
	return code[:len(code)-len(rest)]
}

// variableAt finds $NAME, @NAME@, %NAME% or __NAME__. Only capitals count, since real topics have $share and $state.
func variableAt(text string, start int) (tag, bool) {
	const longestName = 80
	open := text[start : start+1]
	if strings.HasPrefix(text[start:], "__") {
		open = "__"
	}
	if open != "$" && open != "@" && open != "%" && open != "__" {
		return tag{}, false
	}
	inside := text[start+len(open) : min(len(text), start+len(open)+longestName)]
	name := inside[:len(inside)-len(strings.TrimLeft(inside, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"))]
	closer := open
	switch open {
	case "$":
		closer = ""
	case "__":
		name, _, _ = strings.Cut(name, "__")
	}
	after := inside[len(name):]
	// Two characters would take the escapes of a URL, as in %C3%A9, for a name.
	isName := len(name) > 2 && unicode.IsUpper(rune(name[0])) && name != "SYS" && name != "CONTROL"
	if !isName || !strings.HasPrefix(after, closer) || closer == "" && after != "" && unicode.IsLower(rune(after[0])) {
		return tag{}, false
	}
	return tag{start: start, end: start + len(open) + len(name) + len(closer), name: name}, true
}
