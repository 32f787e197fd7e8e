package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// This file evaluates the functions of the languages' own libraries.

// library returns the result of a call, and whether it is one of the library's.
func (e *Evaluator) library(c invocation) (Value, bool) {
	if v, isKnown := e.conversion(c); isKnown {
		return v, true
	}
	if v, isKnown := e.levels(c); isKnown {
		return v, true
	}
	switch c.Name {
	case "format", "Format", "formatted", "sprintf", "formatString", "str_sprintf", "StringPrintf":
		v := e.formatCall(c)
		return v, v.Kind == Text
	case "join", "Join", "joinToString":
		return e.join(c), true
	case "keys", "values", "items", "entries", "keySet", "entrySet":
		if len(c.arguments) == 1 {
			return e.view(e.Value(c.argument(0)), c.Name), true
		}
		if enums := e.project.Classes(c.File, c.Receiver.Last()); len(enums) > 0 && c.Language.Family() == outline.Java {
			return e.enumConstants(enums[0]), true
		}
		return e.view(e.Value(c.receiver()), c.Name), true
	case "unwrap_or", "orElse", "unwrap_or_else", "orElseGet", "value_or":
		return e.orElse(c.receiver(), func() Value { return e.Value(lambdaResult(c.argument(0))) }), true
	case "map", "Select":
		return Value{Kind: List, isSample: true, Entries: []Entry{{Expression: lambdaResult(c.argument(0))}}}, true
	case "flatMap", "SelectMany", "flat_map", "useMemo", "computed":
		v := e.Value(lambdaResult(c.argument(0)))
		v.isSample = true
		return v, true
	case "default": // of zod or Joi
		return e.Value(c.argument(0)), len(c.arguments) == 1 && c.Language == outline.JavaScript
	case "nameof", "stringify":
		return text(c.argument(0).Last()), c.Language == outline.CSharp || c.Language == outline.Rust && c.argument(0).Len() == 1 && c.Text(c.Open + 1)[0] != '$'
	case "concat", "Concat", "append", "Append":
		return e.concatenation(c), true
	case "get", "Get", "getOrDefault", "at":
		if v := e.Value(c.receiver()); len(c.arguments) > 0 && (v.Kind == Record || v.Kind == List) && len(v.Entries) > 0 {
			item := e.index(c.receiver(), c.argument(0))
			return item, !item.isBlank()
		}
	}
	if v, isKnown := e.collection(c); isKnown {
		return v, true
	}
	return e.textMethod(c)
}

// conversion evaluates the calls that leave a topic as it is.
func (e *Evaluator) conversion(c invocation) (Value, bool) {
	switch c.Name {
	case "c_str", "data", "str", "toString", "ToString", "to_string", "to_owned", "into", "as_str", "as_ref", "as_deref", "clone", "cloned",
		"copy", "unwrap", "ok", "toStdString", "toUtf8", "iter", "into_iter", "stream", "toList", "ToList", "ToArray", "toTypedArray", "to_vec":
		if len(c.arguments) == 0 {
			return e.Value(c.receiver()), true
		}
	case "encode", "decode", "getBytes", "expect", "collect", "toArray":
		if c.Receiver.Last() != "json" && !c.Receiver.IsEmpty() {
			return e.Value(c.receiver()), true
		}
	case "filter", "Where":
		return e.filtered(c), !c.Receiver.IsEmpty()
	}
	switch c.Name {
	case "String", "str", "string", "to_string", "F", "PSTR", "FPSTR", "TEXT", "QString", "QStringLiteral", "strdup", "bytes", "const", "valueOf",
		"from", "Some", "Ok", "static_cast", "const_cast", "freeze", "list", "tuple", "sorted", "ref", "useRef", "StringBuilder", "StringBuffer",
		"ofNullable", "requireNonNull", "move", "UTF8Buffer", "QMqttTopicName", "QMqttTopicFilter":
		switch {
		case len(c.arguments) == 0 || strings.HasPrefix(c.Name, "StringB") && e.Value(c.argument(0)).Kind == Number:
			return text(""), true
		case len(c.arguments) > 1 && c.Language == outline.C:
			return unknown(c.argument(0).LastWord()), true // a number in some base, or a part of a buffer
		}
		return e.Value(c.argument(0)), true
	case "useState":
		return Value{Kind: List, Entries: c.entries(0)}, true
	case "new":
		switch c.Receiver.Last() {
		case "String":
			return text(""), true
		case "Arc", "Rc", "Box":
			return e.Value(c.argument(0)), true
		}
	}
	return Value{}, false
}

// filtered evaluates list.filter(test). Only for the test Boolean is it known which items are left.
func (e *Evaluator) filtered(c invocation) Value {
	list := e.Value(c.receiver())
	if c.argument(0).Dotted() != "Boolean" || list.Kind != List {
		list.isSample = true
		return list
	}
	list.Entries = slices.DeleteFunc(slices.Clone(list.Entries), func(item Entry) bool {
		v := e.Value(item.Expression)
		return v.Kind == Null || v.Kind == Text && v.Text == ""
	})
	return list
}

// collection evaluates the calls that make a list or a record.
func (e *Evaluator) collection(c invocation) (Value, bool) {
	switch c.Name {
	case "listOf", "arrayOf", "setOf", "mutableListOf", "arrayListOf", "asList", "singletonList":
		return Value{Kind: List, Entries: c.entries(0)}, true
	case "of":
		if strings.Contains(c.Receiver.Last(), "Topic") {
			return e.Value(c.argument(0)), true
		}
		return Value{Kind: List, Entries: c.entries(0)}, slices.Contains([]string{"List", "Set", "Stream"}, c.Receiver.Last())
	case "ArrayList", "HashSet", "Set", "set", "List":
		if len(c.arguments) == 1 && c.Receiver.IsEmpty() {
			return e.Value(c.argument(0)), true
		}
		return Value{Kind: List}, len(c.arguments) == 0
	case "dict":
		return Value{Kind: Record, Entries: c.entries(0)}, true
	case "mapOf", "mutableMapOf", "hashMapOf":
		record := Value{Kind: Record}
		for _, a := range c.arguments {
			key, value := a.Value.Cut("to")
			record.Entries = append(record.Entries, Entry{Key: c.receiver().At(key), Expression: c.receiver().At(value)})
		}
		return record, true
	case "enumerate":
		list := e.Value(c.argument(0))
		pairs := Value{Kind: List}
		for _, item := range e.items(list, c.Language) {
			pairs.Entries = append(pairs.Entries, constant(Value{Kind: List, Entries: []Entry{constant(unknown("index")), item}}))
		}
		return pairs, true
	}
	return Value{}, false
}

// lambdaResult returns the expression that a lambda of one expression returns, or else x itself.
func lambdaResult(x Expression) Expression {
	if x.IsEmpty() {
		return x
	}
	if x.First() == "||" {
		return x.At(x.After(x.From))
	}
	if lambda := x.ScopeAt(x.From); lambda.Kind == outline.Function && lambda.From == x.From && len(lambda.Returns) == 1 {
		return x.At(lambda.Returns[0])
	}
	return x
}

func (e *Evaluator) concatenation(c invocation) Value {
	total := text("")
	if owner := c.Receiver.Last(); !strings.EqualFold(owner, "string") && owner != "" {
		total = e.Value(c.receiver())
	}
	for _, entry := range c.entries(0) {
		total = add(total, e.Value(entry.Expression), c.Language)
	}
	return total
}

func (e *Evaluator) join(c invocation) Value {
	var separator, list Value
	switch owner := c.Receiver.Last(); {
	case owner == "path" || owner == "posixpath" || owner == "posix":
		separator, list = text("/"), Value{Kind: List, Entries: c.entries(0)}
	case strings.EqualFold(owner, "string"):
		separator, list = e.Value(c.argument(0)), Value{Kind: List, Entries: c.entries(1)}
		if len(list.Entries) == 1 {
			list = e.Value(c.argument(1))
		}
	case c.Language == outline.Python:
		separator, list = e.Value(c.receiver()), e.Value(c.argument(0))
	default:
		separator, list = e.Value(c.argument(0, "separator")), e.Value(c.receiver())
	}
	if list.Kind != List || list.isSample || separator.Kind != Text {
		return unknown(list.Text)
	}
	var b strings.Builder
	for i, entry := range list.Entries {
		if b.Len() > longestText {
			break
		}
		if i > 0 && (c.Receiver.Last() != "path" || !strings.HasSuffix(b.String(), "/")) {
			b.WriteString(separator.Text)
		}
		b.WriteString(e.Value(entry.Expression).String())
	}
	return text(b.String())
}

// textMethod evaluates the methods that change a text.
func (e *Evaluator) textMethod(c invocation) (Value, bool) {
	var change func(s, argument string) string
	cutset := func(argument string) string {
		if len(c.arguments) == 0 {
			return " \t\n"
		}
		return argument
	}
	switch strings.ReplaceAll(strings.ToLower(c.Name), "_", "") {
	case "lower", "tolower", "tolowercase", "tolowerinvariant", "lowercase":
		change = func(s, _ string) string { return strings.ToLower(s) }
	case "upper", "toupper", "touppercase", "toupperinvariant", "uppercase":
		change = func(s, _ string) string { return strings.ToUpper(s) }
	case "strip", "trim", "trimmatches":
		change = func(s, argument string) string { return strings.Trim(s, cutset(argument)) }
	case "rstrip", "trimend", "trimendmatches":
		change = func(s, argument string) string { return strings.TrimRight(s, cutset(argument)) }
	case "lstrip", "trimstart", "trimstartmatches":
		change = func(s, argument string) string { return strings.TrimLeft(s, cutset(argument)) }
	case "removesuffix":
		change = strings.TrimSuffix
	case "removeprefix":
		change = strings.TrimPrefix
	case "replace", "replaceall":
		return e.replaced(c), true
	case "split":
		return e.splitText(c), true
	default:
		return Value{}, false
	}
	argument := e.Value(c.argument(0)).String()
	return changeKnown(e.Value(c.receiver()), func(s string) string { return change(s, argument) }), !c.Receiver.IsEmpty()
}

func (e *Evaluator) replaced(c invocation) Value {
	v, old, replacement := e.Value(c.receiver()), e.Value(c.argument(0)), e.Value(c.argument(1)).String()
	isPattern := c.Name == "replaceAll" && c.Language != outline.JavaScript && strings.ContainsAny(old.Text, `\[(^$*+?.`)
	if v.Kind != Text || !old.isConstant() || old.Text == "" || isPattern || len(v.Text)*len(replacement) > 16*longestText {
		return unknown(c.Receiver.LastWord())
	}
	count := -1
	if c.Language == outline.JavaScript && c.Name == "replace" || len(c.arguments) > 2 {
		count = 1
	}
	const standIn = "\ufde3"
	changed := changeKnown(v, func(s string) string { return strings.Replace(s, old.Text, standIn, count) })
	return text(strings.ReplaceAll(changed.String(), standIn, replacement))
}

func (e *Evaluator) splitText(c invocation) Value {
	v, separator := e.Value(c.receiver()), e.Value(c.argument(0))
	if !v.isConstant() || !separator.isConstant() || separator.Text == "" || len(c.arguments) > 1 || strings.Count(v.Text, separator.Text) > mostTrials {
		return unknown(c.Receiver.LastWord())
	}
	list := Value{Kind: List}
	for part := range strings.SplitSeq(v.Text, separator.Text) {
		list.Entries = append(list.Entries, constant(text(part)))
	}
	return list
}
