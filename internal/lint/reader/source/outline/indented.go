package outline

import (
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
)

// This file finds the scopes of Python.

func isBlockWord(word string) bool {
	switch word {
	case "def", "class", "if", "elif", "else", "for", "while", "try", "except", "finally", "with", "async", "case":
		return true
	}
	return false
}

func (p *parser) findIndentedScopes() {
	type block struct {
		*Scope
		indent int
	}
	var open []block
	for i, t := range p.Tokens {
		if t.Parent >= 0 && t.Text == "for" || t.Text == "lambda" {
			p.addInlineScope(i)
		}
		if t.Parent >= 0 || !t.StartsLine || t.Kind == lex.Close {
			continue
		}
		indent := int(t.Offset) - strings.LastIndexByte(p.Source[:t.Offset], '\n')
		var previous *Scope
		for len(open) > 0 && open[len(open)-1].indent >= indent {
			previous = open[len(open)-1].Scope
			previous.To = i
			open = open[:len(open)-1]
		}
		if s := p.addIndented(i, previous); s != nil {
			open = append(open, block{s, indent})
		}
	}
}

// addIndented returns the scope that the line at token i opens, or nil. It lasts until its end is set.
func (p *parser) addIndented(i int, previous *Scope) *Scope {
	first := i
	if p.Text(i) == "async" {
		i++
	}
	if !isBlockWord(p.Text(i)) {
		return nil
	}
	header, _ := p.restOfLine(i + 1).Cut(":")
	s := p.addScope(Block, i+1, len(p.Tokens))
	s.Header = header
	switch word := p.Text(i); word {
	case "def":
		s.Kind, s.Name, s.Header = Function, p.Text(i+1), p.decorators(first)
		if p.Text(i+2) == "(" {
			p.bindParameters(s, i+2)
		}
	case "class":
		s.Kind, s.Name = Class, p.Text(i+1)
		if p.Text(i+2) == "(" {
			s.Header = p.Inside(i + 2)
			p.claimed[i+2] = true
		}
	case "for", "while":
		s.Kind = Loop
		p.bindLoop(s, header)
	case "if", "elif", "else":
		s.IsIf = word != "else"
		if word != "if" && previous != nil && previous.IsIf {
			s.Previous = previous
		}
	case "with":
		for _, item := range header.Split(",") {
			value, name := item.Cut("as")
			p.bindPattern(name, Binding{Kind: Assigned, Value: value})
		}
	}
	return s
}

// restOfLine returns the tokens from i to the end of the statement, commas included.
func (p *parser) restOfLine(i int) Span {
	end := p.Expression(i).To
	for p.Text(end) == "," && (end+1 >= len(p.Tokens) || !p.Tokens[end+1].StartsLine || p.Parent(end) >= 0) {
		end = p.Expression(end + 1).To
	}
	return p.Span(i, end)
}

// decorators returns the lines with @ above the definition at token i.
func (p *parser) decorators(i int) Span {
	from := i
	for from > 0 && p.Text(p.Lead(from-1).From) == "@" {
		from = p.Lead(from - 1).From
	}
	return p.Span(from, i)
}

// addInlineScope adds the scope of a lambda, or of a comprehension's for.
func (p *parser) addInlineScope(word int) {
	const longest = 200
	limit := min(word+longest, len(p.Tokens))
	if parent := p.Parent(word); parent >= 0 {
		limit = min(limit, p.Mate(parent))
	}
	rest := p.Span(word+1, limit)
	if p.Text(word) == "for" {
		header, _ := rest.Cut("if", "for")
		if header.To < p.Mate(p.Parent(word)) && header.To == limit {
			return
		}
		inside := p.Inside(p.Parent(word))
		p.bindLoop(p.addScope(Loop, inside.From, inside.To), header)
	} else if colon := rest.Find(":"); colon >= 0 {
		body := p.Expression(colon + 1)
		s := p.addScope(Function, word, body.To)
		s.Name, s.Returns = p.nameGivenTo(word), []Span{body}
		p.bindParameterList(s, rest.Before(colon))
	}
}
