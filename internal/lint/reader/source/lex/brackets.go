package lex

import "fmt"

// deepest is how far brackets may nest.
const deepest = 200

func closerOf(open string) string {
	switch open {
	case "(":
		return ")"
	case "[":
		return "]"
	case TemplateStart:
		return TemplateEnd
	}
	return "}"
}

// balance pairs the brackets, and takes out type arguments. The branches of an #if can leave
// a bracket without a partner: an open one is then closed, and a closing one is dropped.
func balance(tokens []Token, grammar Grammar) (Code, error) {
	b := balancer{Code: Code{Tokens: make([]Token, 0, len(tokens))}, open: -1}
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if grammar != Python && t.Text == "<" && i > 0 && (tokens[i-1].Kind == Word || tokens[i-1].Text == ".") {
			if size := typeArgumentsSize(tokens[i:], grammar); size > 0 {
				b.addTypeArguments(tokens[i : i+size])
				i += size - 1
				continue
			}
		}
		if t.Kind == Close {
			b.closeWith(t)
		} else {
			b.add(t)
		}
		if b.depth > deepest {
			return Code{}, &Error{int(t.Offset), fmt.Sprintf("brackets are nested over %d deep", deepest)}
		}
	}
	for b.open >= 0 {
		b.close(tokens[len(tokens)-1])
	}
	return b.Code, nil
}

type balancer struct {
	Code
	open  int32 // the innermost bracket that is not closed yet
	depth int
}

func (b *balancer) add(t Token) {
	t.Parent, t.Mate = b.open, int32(len(b.Tokens))
	if t.Kind == Open {
		b.open = t.Mate
		b.depth++
	}
	b.Tokens = append(b.Tokens, t)
}

// closeWith closes the bracket that t belongs to. A brace also closes the round and square ones inside it.
func (b *balancer) closeWith(t Token) {
	for b.open >= 0 {
		matches := closerOf(b.Tokens[b.open].Text) == t.Text
		if !matches && (t.Text == ")" || t.Text == "]") {
			return
		}
		b.close(t)
		if matches {
			return
		}
	}
}

// close closes the innermost bracket at the place of t.
func (b *balancer) close(t Token) {
	open := &b.Tokens[b.open]
	t.Kind, t.Text, t.Mate, t.Parent = Close, closerOf(open.Text), b.open, open.Parent
	open.Mate = int32(len(b.Tokens))
	b.open = open.Parent
	b.depth--
	b.Tokens = append(b.Tokens, t)
}

func (b *balancer) addTypeArguments(tokens []Token) {
	if last := len(b.Tokens) - 1; b.Tokens[last].Text == "." {
		if next := tokens[len(tokens)-1]; next.Kind == Symbol && last > 0 {
			// Rust's parse::<T>() is a call of parse.
			b.Tokens = b.Tokens[:last]
		}
	}
	if b.TypeArguments == nil {
		b.TypeArguments = map[int][]string{}
	}
	for _, t := range tokens {
		if t.Kind == Word {
			b.TypeArguments[len(b.Tokens)-1] = append(b.TypeArguments[len(b.Tokens)-1], t.Text)
		}
	}
}

// typeArgumentsSize returns how many tokens make up the <...> that tokens starts with, or 0 if it is a comparison.
func typeArgumentsSize(tokens []Token, grammar Grammar) int {
	const longest = 48
	angles, brackets := 0, 0
	for i, t := range tokens[:min(len(tokens), longest)] {
		switch {
		case t.Text == "<":
			angles++
		case t.Text == ">":
			angles--
		case t.Text == "(" || t.Text == "[":
			brackets++
		case t.Text == ")" || t.Text == "]":
			brackets--
		case t.Kind != Word && t.Kind != Number && !isTypeSymbol(t.Text, grammar):
			return 0
		}
		if brackets < 0 || angles == 0 && brackets > 0 {
			return 0
		}
		if angles == 0 {
			return i + 1
		}
	}
	return 0
}

func isTypeSymbol(text string, grammar Grammar) bool {
	switch text {
	case ",", ".", "?", "*", "&", "'", "|":
		return true
	case ":", "+", "=":
		return grammar == Rust // <T: Send + Iterator<Item = u8>>
	}
	return false
}
