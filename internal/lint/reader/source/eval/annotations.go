package eval

import (
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// attributeDefault returns the default that an attribute of serde or clap gives a field in Rust.
func (e *Evaluator) attributeDefault(b *outline.Binding) Value {
	if b.Language != outline.Rust || b.Lead.IsEmpty() {
		return unknown("")
	}
	for i := max(b.Lead.From, b.Lead.To-64); i < b.Lead.To; i++ {
		if b.Text(i+1) != "=" {
			continue
		}
		value := b.Expression(i + 2)
		function, _ := value.Literal()
		switch word := b.Text(i); {
		case word == "default" && len(b.Functions[function]) > 0:
			return e.result(&Frame{Function: b.Functions[function][0]})
		case word == "default_value" || word == "default_value_t":
			return e.Value(Expression{Span: value})
		}
	}
	return unknown("")
}

// injected returns what Spring's @Value("${name:default}") gives a field or a parameter.
func (e *Evaluator) injected(b *outline.Binding) (Value, bool) {
	if b.Language.Family() != outline.Java || b.Lead.IsEmpty() {
		return Value{}, false
	}
	at := b.Lead.Find("Value")
	if at < 0 || b.Text(at-1) != "@" || b.Text(at+1) != "(" {
		return Value{}, false
	}
	return e.expanded(b.File, e.Value(Expression{Span: b.Inside(at + 1)}).String(), 0), true
}

// expanded replaces each ${name:default} in a text with the property's value or else the default.
func (e *Evaluator) expanded(f *outline.File, s string, depth int) Value {
	before, rest, found := strings.Cut(s, "${")
	placeholder, after, isClosed := strings.Cut(rest, "}")
	e.steps += 100
	switch {
	case strings.Contains(s, "#{") || strings.Contains(placeholder, "${") || depth > 8 || e.steps > mostSteps:
		return unknown("")
	case !found || !isClosed:
		return text(s)
	}
	name, value, _ := strings.Cut(placeholder, ":")
	if configured, found := e.project.Configured(f, name); found {
		value = configured
	}
	v := e.settled(e.expanded(f, value, depth+1)).named(name)
	if before == "" && after == "" {
		return v
	}
	return text(before + v.String() + e.expanded(f, after, depth+1).String())
}
