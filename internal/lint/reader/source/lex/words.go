package lex

import "strings"

// IsWordByte reports whether a byte can be part of a name or a number.
func IsWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// noBreakSpace comes with code that is copied from a web page, and JavaScript and C# take it for a space.
const noBreakSpace = "\u00a0"

// split adds the words and symbols of a run of code that has no comment and no string.
func (s *scanner) split(run string, base int) {
	for i := 0; i < len(run); {
		size := 1
		switch c := run[i]; {
		case c == '\\' && strings.HasPrefix(run[i+1:], "\n"):
			size = 2
		case c == '\n':
			if s.inDefine {
				s.add(Symbol, ";", base+i)
			}
			s.startsLine, s.inDefine = true, false
		case c <= ' ':
		case strings.HasPrefix(run[i:], noBreakSpace):
			size = len(noBreakSpace)
		case IsWordByte(c):
			size = s.addWord(run[i:], base+i)
		case c == '(' || c == '[' || c == '{':
			s.add(Open, run[i:i+1], base+i)
		case c == ')' || c == ']' || c == '}':
			s.add(Close, run[i:i+1], base+i)
		default:
			size = s.addSymbol(run[i:], base+i)
		}
		i += size
	}
}

// addWord adds the name or the number that text starts with, and returns its size.
func (s *scanner) addWord(text string, offset int) int {
	isDigit := func(i int) bool { return i < len(text) && text[i] >= '0' && text[i] <= '9' }
	size := 1
	for size < len(text) && (IsWordByte(text[size]) || isDigit(0) && text[size] == '.' && isDigit(size+1)) {
		if strings.HasPrefix(text[size:], noBreakSpace) {
			break
		}
		size++
	}
	if isDigit(0) {
		s.add(Number, text[:size], offset)
	} else {
		s.add(Word, text[:size], offset)
	}
	return size
}

// addSymbol adds the symbol that text starts with, and returns its size.
func (s *scanner) addSymbol(text string, offset int) int {
	symbol := text[:symbolSize(text)]
	next := text[len(symbol):]
	followsValue := len(s.tokens) > 0 && s.endsValueAt(offset)
	switch {
	case symbol == "?." && strings.IndexAny(next, "([") == 0:
	case symbol == "?." || symbol == "::" || symbol == "->" && s.grammar == C:
		s.add(Symbol, ".", offset)
	case (symbol == "!" || symbol == "!!") && followsValue, symbol == "?" && s.grammar == Rust:
		// These assert that a value is there, or mark a macro, and leave the value as it is.
	default:
		s.add(Symbol, symbol, offset)
	}
	return len(symbol)
}

// endsValueAt reports whether the last token is a value that reaches right up to offset.
func (s *scanner) endsValueAt(offset int) bool {
	last := s.tokens[len(s.tokens)-1]
	return int(last.Offset)+len(last.Text) == offset && (last.Kind == Word && last.Text != "return" || last.Kind == Close)
}

func symbolSize(text string) int {
	switch text[:min(3, len(text))] {
	case "===", "!==", "...", "??=", "||=", "&&=", "<<=":
		return min(3, len(text))
	}
	switch text[:min(2, len(text))] {
	case "==", "!=", "<=", ">=", "=>", "->", "::", "?.", "?:", "??", "||", "&&", "++", "--", "<<", "**", "..", "!!",
		"+=", "-=", "*=", "%=", "|=", "&=", "^=", ":=":
		return 2
	}
	return 1
}
