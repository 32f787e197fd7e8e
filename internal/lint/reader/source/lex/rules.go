package lex

import (
	"math"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"example.com/mq/internal/process/lazy"
)

// A Grammar says how a language writes comments and strings.
type Grammar byte

// The grammars.
const (
	Python     Grammar = iota
	JavaScript         // TypeScript too
	JSX
	Page // HTML, Vue or Svelte, of which only the scripts are code
	C
	Java
	Kotlin
	CSharp
	Rust
)

// These are the pieces that the rules cut a text into.
const (
	code          = chroma.Text
	comment       = chroma.Comment // also the markup of JSX, and what #if 0 leaves out
	directive     = chroma.Keyword // #define or #include
	quoted        = chroma.String  // a whole literal, with its quotes
	raw           = chroma.StringHeredoc
	pattern       = chroma.StringRegex
	templateStart = chroma.StringAffix
	templateText  = chroma.StringOther
	templateEnd   = chroma.StringDelimiter
	doubled       = chroma.StringEscape // a character of a template that is written twice
	holeStart     = chroma.StringInterpol
	holeName      = chroma.NameVariable // Kotlin's $name
	script        = chroma.Other        // the content of a page's script element
	handler       = chroma.NameAttribute
	unclosed      = chroma.Error
)

// lexers has a lexer for each grammar, whose rules are compiled when it is first used.
var lexers = lazy.Value[[]*chroma.RegexLexer]{Build: newLexers}

func newLexers() []*chroma.RegexLexer {
	tables := [...]func() chroma.Rules{
		Python: pythonRules, JavaScript: func() chroma.Rules { return javaScriptRules(false) },
		JSX: func() chroma.Rules { return javaScriptRules(true) }, Page: pageRules,
		C: cRules, Java: javaRules, Kotlin: kotlinRules, CSharp: cSharpRules, Rust: rustRules,
	}
	all := make([]*chroma.RegexLexer, len(tables))
	for grammar, table := range tables {
		all[grammar] = chroma.MustNewLexer(&chroma.Config{}, func() chroma.Rules { return completed(table()) })
	}
	return all
}

// completed ends each state with a rule that reports whatever is left. Without
// one, chroma would go back to the root state at a line end and say nothing.
func completed(rules chroma.Rules) chroma.Rules {
	for state := range rules {
		rules[state] = append(rules[state], rule(`[\s\S]`, unclosed))
	}
	rules["setup"] = []chroma.Rule{{Mutator: &noTimeout{}}}
	return rules
}

// noTimeout lifts chroma's limit on the time of a match. A busy machine can
// reach that limit on any text, and chroma then takes the rule not to match.
type noTimeout struct{}

func (*noTimeout) Mutate(*chroma.LexerState) error { return nil }

func (*noTimeout) MutateLexer(rules chroma.CompiledRules, state string, _ int) error {
	delete(rules, state)
	for _, list := range rules {
		for _, r := range list {
			r.Regexp.MatchTimeout = math.MaxInt64
		}
	}
	return nil
}

// A piece emits what a rule matched, or an error if the text ends there with something still open.
type piece chroma.TokenType

func (p piece) Emit(groups []string, state *chroma.LexerState) chroma.Iterator {
	if state.Pos == len(state.Text) && len(state.Stack) > 1 {
		p = piece(unclosed)
	}
	return chroma.Literator(chroma.Token{Type: chroma.TokenType(p), Value: groups[0]})
}

func rule(expression string, kind chroma.TokenType) chroma.Rule {
	return chroma.Rule{Pattern: expression, Type: piece(kind)}
}

func push(expression string, kind chroma.TokenType, states ...string) chroma.Rule {
	return chroma.Rule{Pattern: expression, Type: piece(kind), Mutator: chroma.Push(states...)}
}

func pop(expression string, kind chroma.TokenType) chroma.Rule {
	return push(expression, kind, "#pop")
}

// codeStates returns the states for code: "root", and "hole" for the code inside a template. The
// special rules can only start at one of the characters in stops, and the rest is taken in runs.
func codeStates(stops string, special ...chroma.Rule) chroma.Rules {
	special = append(special, rule(`[^"]`, code))
	return chroma.Rules{
		"root": append([]chroma.Rule{rule(`[^`+stops+`]+`, code)}, special...),
		"hole": append([]chroma.Rule{rule(`[^{}`+stops+`]+`, code), push(`\{`, code, "hole"), pop(`\}`, code)}, special...),
	}
}

const (
	doubleQuoted = `"(?>[^"\\\n]+|\\[\s\S])*"`
	singleQuoted = `'(?>[^'\\\n]+|\\[\s\S])*'`
	character    = `'(?:[^'\\\n]|\\.[^'\n]{0,9})'`
	comments     = `//.*|/\*[\s\S]*?\*/`
)

func pythonRules() chroma.Rules {
	const formatted = `(?<=\b(?:[fF][rR]?|[rR][fF]))`
	const long = `"""(?>[^"\\]+|\\[\s\S]|"(?!""))*"""|'''(?>[^'\\]+|\\[\s\S]|'(?!''))*'''`
	const literal = `(?:` + long + `|(?!"""|''')(?:` + doubleQuoted + `|` + singleQuoted + `))`
	quotes := []string{`"""`, `'''`, `"`, `'`}
	// A # in a hole belongs to a format, as in {n:#x}, unless a space follows it.
	special := []chroma.Rule{rule(`(?<!:[<>^+0]?)#.*|# .*`, comment), rule(`(?<![fFrR])`+literal, quoted)}
	for _, quote := range quotes {
		special = append(special, push(formatted+quote, templateStart, quote))
	}
	rules := codeStates(`"'#`, append(special, rule(`(?<=\b[bB]?[rR])`+literal, raw), rule(literal, quoted), rule(`'`, unclosed))...)
	rules["root"] = append([]chroma.Rule{rules["root"][0], rule(`#.*`, comment)}, rules["root"][2:]...)
	for _, quote := range quotes {
		text := `[^{}\\\n` + quote[:1] + `]+|\\N\{.*?\}|\\[^{}]|[\\}]`
		if len(quote) > 1 {
			text += `|[\n` + quote[:1] + `]`
		}
		rules[quote] = []chroma.Rule{pop(quote, templateEnd), rule(`\{\{|\}\}`, doubled), push(`\{`, holeStart, "hole"), rule(text, templateText)}
	}
	return rules
}

func javaScriptRules(hasMarkup bool) chroma.Rules {
	// A slash or an angle bracket is an operator, except where a value has to start.
	const atValue = `(?<=(?:[(,=:\[!&|?{};*%~]|[^+]\+|=>|\*/|\b(?:return|typeof|case|default|yield)|\A)\s{0,200}|^[ \t]{0,200})`
	const expression = `/(?>\\.|\[(?>\\.|[^\]\\\n]){0,500}\]|[^/\\\n\[]){1,5000}/`
	stops := "\"'`/"
	special := []chroma.Rule{
		rule(doubleQuoted+`|`+singleQuoted, quoted), rule(comments, comment), push("`", templateStart, "template"),
		rule(`/\*|'`, unclosed), rule(`(?=/)`+atValue+expression, pattern),
	}
	if hasMarkup {
		stops += "<"
		special = append(special, push(`(?=<)`+atValue+`<(?=>|[A-Za-z][\w.:-]*(?:[/>]|\s(?!extends\b)))`, comment, "tag"))
	}
	rules := codeStates(stops, special...)
	rules["template"] = []chroma.Rule{pop("`", templateEnd), push(`\$\{`, holeStart, "hole"), rule("[^`$\\\\]+|\\\\[\\s\\S]|\\$", templateText)}
	rules["tag"] = []chroma.Rule{
		pop(`/>`, comment), push(`>`, comment, "#pop", "children"), push(`\{`, holeStart, "hole"),
		rule(`(?>[^{/>"']+|"[^"]*"|'[^']*'|`+comments+`)+`, comment),
	}
	rules["children"] = []chroma.Rule{rule(`[^<{]+`, comment), pop(`</[^<>]*>`, comment), push(`<`, comment, "tag"), push(`\{`, holeStart, "hole")}
	return rules
}

func pageRules() chroma.Rules {
	const otherType = `(?![^<>]*\btype\s*=\s*["']?(?!module|[\w/]*(?:script|babel|jsx))\w)`
	return chroma.Rules{
		"root": {
			rule(`[^<]+|<!--[\s\S]*?(?:-->|\z)`, comment),
			push(`(?i)<script\b`+otherType+`[^<>]*>`, comment, "script"),
			rule(`(?i)<(?![^<>]*\s(?:on|@|v-on:))`, comment),
			push(`<(?=\w)`, comment, "tag"), rule(`<`, comment),
		},
		"script": {pop(`(?i)</script`, comment), rule(`(?i)(?>[^<]+|<(?!/script))+`, script)},
		"tag": {
			pop(`[>\n](?=\z)|>`, comment), rule(`(?=["'])(?i)(?<=\s(?:on|@|v-on:)[\w.:-]{1,40}=)(?:"[^"]*"|'[^']*')`, handler),
			rule(`(?<==)(?:"[^"]*"|'[^']*')|[^>"'\n]+|[\s\S]`, comment),
		},
	}
}

func cRules() chroma.Rules {
	const hash = `(?=#)(?<=^[ \t]{0,200})#[ \t]*`
	rules := codeStates(`"'/#`,
		rule(`(?<=\b(?:u8|[uUL])?R)"([^()\s\\]{0,16})\([\s\S]*?(?:\)\1"|\z)`, raw),
		rule(doubleQuoted+`|`+character, quoted), rule(`//(?>[^\\\n]+|\\[\s\S])*|`+comments, comment), rule(`/\*`, unclosed),
		push(hash+`if[ \t(]+(?:0|false)[ \t)]*(?=$|/[/*]|&&)`, comment, "left out"),
		rule(hash+`(?:define\b|include[ \t]*(?:<[^>\n]*>)?)`, directive),
		rule(hash+`(?>[^/\\\n]+|`+comments+`|/(?!\*)|\\[\s\S])*`, comment),
	)
	inside := []chroma.Rule{push(hash+`if`, comment, "nested"), pop(hash+`endif.*`, comment), rule(`[^#]+|#`, comment)}
	rules["left out"] = append([]chroma.Rule{pop(hash+`el.*`, comment)}, inside...)
	rules["nested"] = inside
	return rules
}

func javaRules() chroma.Rules {
	return codeStates(`"'/`,
		rule(`"""(?>[^"\\]+|\\[\s\S]|"(?!""))*"""|(?!""")`+doubleQuoted+`|`+character, quoted),
		rule(comments, comment), rule(`/\*`, unclosed),
	)
}

func withNestedComments(stops string, special ...chroma.Rule) chroma.Rules {
	rules := codeStates(stops, append(special, rule(`//.*`, comment), push(`/\*`, comment, "comment"))...)
	rules["comment"] = []chroma.Rule{push(`/\*`, comment, "comment"), pop(`\*/`, comment), rule(`(?>[^*/]+|\*(?!/)|/(?!\*))+`, comment)}
	return rules
}

func kotlinRules() chroma.Rules {
	rules := withNestedComments("\"'/`",
		push(`"""`, templateStart, "long"), rule(`"(?>[^"\\\n$]+|\\.)*"|`+character, quoted),
		push(`"`, templateStart, "short"), rule("`[^`\n]+`", pattern),
	)
	holes := []chroma.Rule{push(`\$\{`, holeStart, "hole"), rule(`\$[\p{L}_]\w*`, holeName)}
	rules["short"] = append(holes[:2:2], pop(`"`, templateEnd), rule(`[^"\\\n$]+|\\u....|\\.|\$`, templateText))
	rules["long"] = append(holes[:2:2], pop(`"{3,}`, templateEnd), rule(`[^"$]+|["$]`, templateText))
	return rules
}

func cSharpRules() chroma.Rules {
	rules := codeStates(`"'/#$@`,
		rule(`(?!""")`+doubleQuoted+`|`+character, quoted), rule(comments, comment), rule(`/\*`, unclosed),
		rule(`(?>"{3,})(?<=("{3,}))[\s\S]*?\1|@"(?>[^"]+|"")*"`, raw), rule(`(?>\${1,9})((?>"{3,}))[\s\S]*?(?:\1|\z)`, pattern),
		push(`\$"`, templateStart, "short"), push(`\$@"|@\$"`, templateStart, "verbatim"),
		push(`(?=#)(?<=^[ \t]{0,200})#if[ \t]+false[ \t]*$`, comment, "left out"), rule(`(?=#)(?<=^[ \t]{0,200})#.*`, comment),
	)
	holes := []chroma.Rule{rule(`\{\{|\}\}`, doubled), push(`\{`, holeStart, "hole")}
	rules["short"] = append(holes[:2:2], pop(`"`, templateEnd), rule(`[^"\\\n{}]+|\\u....|\\.|\}`, templateText))
	rules["verbatim"] = append(holes[:2:2], rule(`""`, doubled), pop(`"`, templateEnd), rule(`[^"{}]+|\}`, templateText))
	// A format such as {time:hh\\:mm} or {n:0'%'} is not code.
	rules["hole"] = append([]chroma.Rule{rule(`(?>[\w.]+):[^{}"\n]*(?=\})`, code)}, rules["hole"]...)
	c := cRules()
	rules["left out"], rules["nested"] = c["left out"], c["nested"]
	return rules
}

func rustRules() chroma.Rules {
	return withNestedComments(`"'/#`,
		rule(`(?<=\b[bc]?r)(#{0,255})"[\s\S]*?(?:"\1|\z)`, raw),
		rule(strings.Replace(doubleQuoted, `\n`, "", 1)+`|`+character, quoted),
	)
}
