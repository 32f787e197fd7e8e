package schema

import (
	"slices"
	"strings"
)

// isEmptyOrOption reads a lone semicolon or an option statement, if one is next.
func (p *parser) isEmptyOrOption(own *features) bool {
	if !p.accept("option") {
		return p.accept(";")
	}
	p.optionValue(p.optionName(), own)
	p.expect(";")
	return true
}

// fieldOptions reads a list in brackets, if one is next.
func (p *parser) fieldOptions(f *Field) {
	if !p.accept("[") {
		return
	}
	for more := true; more; more = p.accept(",") {
		switch name := p.optionName(); {
		case name == "json_name":
			f.JSONName = p.quoted()
		case name == "packed" && p.accept("true"):
			f.features[repeatedEncoding] = packed
		case name == "packed":
			p.expect("false")
			f.features[repeatedEncoding] = expanded
		default:
			p.optionValue(name, &f.features)
		}
	}
	p.expect("]")
}

// optionName reads a name and its equals sign. The name of a custom option is left empty.
func (p *parser) optionName() string {
	var name strings.Builder
	for more := true; more; more = p.accept(".") {
		name.WriteByte('.')
		if p.accept("(") {
			p.dottedName("the name of an option")
			p.expect(")")
		} else {
			name.WriteString(p.word("the name of an option"))
		}
	}
	p.expect("=")
	return name.String()[1:]
}

// optionValue keeps a feature, and passes over any other value.
func (p *parser) optionValue(name string, own *features) {
	feature, isFeature := strings.CutPrefix(name, "features.")
	switch {
	case p.text == "{" && name == "features":
		p.skipBraces(own)
	case p.text == "{":
		p.skipBraces(nil)
	case p.kind == stringToken:
		for p.kind == stringToken {
			p.next()
		}
	case isFeature:
		p.setFeature(own, feature)
		p.word("the value of a feature")
	default:
		_ = p.accept("-") || p.accept("+")
		if p.kind != wordToken && p.kind != numberToken {
			p.failExpecting("the value of an option")
		}
		p.next()
	}
}

// skipBraces passes over a block. If own is set, the block is a set of features, which it keeps.
func (p *parser) skipBraces(own *features) {
	p.expect("{")
	for depth := 1; depth > 0; {
		switch last := p.next(); {
		case last.kind == endToken:
			p.failExpecting(`"}"`)
			return
		case last.text == "{":
			depth++
		case last.text == "}":
			depth--
		case own != nil && depth == 1 && p.accept(":"):
			p.setFeature(own, last.text)
		}
	}
}

// setFeature takes the value from the current token. Other features than these do not change a payload.
func (p *parser) setFeature(own *features, name string) {
	var feature int
	var values []string
	switch name {
	case "field_presence":
		feature, values = fieldPresence, []string{"EXPLICIT", "IMPLICIT", "LEGACY_REQUIRED"}
	case "enum_type":
		feature, values = enumType, []string{"OPEN", "CLOSED"}
	case "repeated_field_encoding":
		feature, values = repeatedEncoding, []string{"PACKED", "EXPANDED"}
	case "message_encoding":
		feature, values = messageEncoding, []string{"LENGTH_PREFIXED", "DELIMITED"}
	default:
		return
	}
	own[feature] = uint8(slices.Index(values, p.text) + 1)
	if own[feature] == 0 {
		p.failExpecting(strings.Join(values, " or "))
	}
}
