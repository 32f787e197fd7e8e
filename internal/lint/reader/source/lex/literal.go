package lex

import (
	"strconv"
	"strings"
)

// unquote returns the text of a token for a literal with quotes and escapes.
func unquote(literal string, grammar Grammar) string {
	size := 1
	if len(literal) >= 6 && literal[1] == literal[0] && literal[2] == literal[0] {
		size = 3
	}
	content := literal[size : len(literal)-size]
	if size == 1 && literal[0] == '"' && !strings.Contains(content, `\`) {
		return literal[:len(literal)-1]
	}
	return `"` + unescape(content, grammar)
}

// unescape replaces the escapes that the languages share. Any other stands for the character after its backslash.
func unescape(text string, grammar Grammar) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		b.WriteString(before)
		if !found || after == "" {
			return b.String()
		}
		r, isCharacter, rest, err := strconv.UnquoteChar(text[len(before):], 0)
		switch {
		case err == nil && grammar == C && !isCharacter:
			b.WriteByte(byte(r)) // \xfc is a byte in C, and ü elsewhere
			text = rest
			continue
		case err == nil:
			b.WriteRune(r)
			text = rest
			continue
		case after[0] == '0':
			b.WriteByte(0)
		case after[0] != '\n':
			b.WriteByte(after[0])
		}
		text = after[1:]
	}
}

// rawContent returns what a literal without escapes holds, and whether it has its closing delimiter.
func rawContent(literal string, grammar Grammar) (content string, isClosed bool) {
	var opener, closer string
	switch {
	case grammar == C:
		delimiter, _, _ := strings.Cut(literal[1:], "(")
		opener, closer = `"`+delimiter+"(", ")"+delimiter+`"`
	case grammar == Rust:
		hashes, _, _ := strings.Cut(literal, `"`)
		opener, closer = hashes+`"`, `"`+hashes
	case literal[0] == '@':
		return strings.ReplaceAll(literal[2:len(literal)-1], `""`, `"`), true
	default:
		return strings.Trim(literal, literal[:1]), true
	}
	return strings.CutSuffix(strings.TrimPrefix(literal, opener), closer)
}
