package shell

import (
	"slices"
	"sort"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/text/textfile"
)

// A source is parsed code: a script, a file that it includes, or a string that it runs.
// It does not change once it is made, since the scripts that include a file share it.
type source struct {
	code       textfile.Excerpt
	statements []*syntax.Stmt
	err        error   // a fault of syntax, despite which there may be statements
	skipped    []error // the parts that were left out, though the shell may accept them
	mayCall    bool    // the result of MayCallMQTT

	functions     []*function
	functionOf    map[*syntax.Stmt]*function // by body
	writes        map[string]int             // how many places may set each variable
	setByFunction map[string]bool            // the global variables that a function may set
	exported      map[string]bool
	commands      map[string]bool // the names that are run as commands
	runsOtherCode bool            // it has an include or an eval

	// These are for a string: the first line of the command that runs it, and its parts that came from arguments.
	enclosingLine int
	arguments     []argumentSpan
	hasLostPrefix bool // the shell that expanded it took a $share, $queue or $SYS for a variable
	isAlias       bool
}

// An argumentSpan is the bytes of a source that an argument was expanded to.
type argumentSpan struct {
	start, end int
	from       *argument
}

// A function is the definition of one.
type function struct {
	name string
	part
	effects effects
}

// A part is some statements of a source. The first of them identifies it.
type part struct {
	source     *source
	statements []*syntax.Stmt
}

func newSource(code textfile.Excerpt) *source {
	src := &source{
		mayCall:       MayCallMQTT(code.Text),
		functionOf:    map[*syntax.Stmt]*function{},
		writes:        map[string]int{},
		setByFunction: map[string]bool{},
		exported:      map[string]bool{},
		commands:      map[string]bool{},
	}
	src.parse(code)
	for _, statement := range src.statements {
		syntax.Walk(statement, src.scan)
	}
	return src
}

func (src *source) scan(node syntax.Node) bool {
	writesAt(node, func(variable string) { src.writes[variable]++ })
	switch n := node.(type) {
	case *syntax.FuncDecl:
		f := &function{part: part{src, []*syntax.Stmt{n.Body}}, effects: src.effectsOf(n.Body)}
		if n.Name != nil {
			f.name = n.Name.Value
		}
		src.functions = append(src.functions, f)
		src.functionOf[n.Body] = f
		for _, variable := range f.effects.writes {
			src.setByFunction[variable] = true
		}
	case *syntax.DeclClause:
		for _, a := range n.Args {
			if a.Name != nil && n.Variant.Value == "export" {
				src.exported[a.Name.Value] = true
			}
		}
	case *syntax.CallExpr:
		src.commands[commandName(n)] = true
		src.runsOtherCode = src.runsOtherCode || isInclude(commandName(n)) || commandName(n) == "eval"
	}
	return true
}

// commandName returns the first word of a command, or "" if it has none or that is not a plain word.
func commandName(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}

func (src *source) textOf(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(src.code.Text))
	return src.code.Text[min(offsetOf(node), end):end]
}

func (src *source) placeOf(node syntax.Node) textfile.Place { return src.code.PlaceOf(offsetOf(node)) }

// argumentIn returns the outermost argument that a part of a node came from, or nil.
func (src *source) argumentIn(node syntax.Node) (outermost *argument) {
	if len(src.arguments) == 0 {
		return nil
	}
	first := sort.Search(len(src.arguments), func(i int) bool { return src.arguments[i].end > offsetOf(node) })
	for _, span := range src.arguments[first:] {
		if span.start >= int(node.End().Offset()) {
			break
		}
		if outermost == nil || span.from.outermostDepth() < outermost.outermostDepth() {
			outermost = span.from
		}
	}
	return outermost
}

func (a *argument) outermostDepth() int {
	for a.outer != nil {
		a = a.outer
	}
	return a.frame.depth
}

// writesAt calls write with each variable that a node itself may set. A bare word counts, since
// read, getopts and many of a script's own functions take the name of the variable to set.
func writesAt(node syntax.Node, write func(variable string)) {
	switch n := node.(type) {
	case *syntax.Assign:
		if n.Name != nil && !n.Naked {
			write(n.Name.Value)
		}
	case *syntax.DeclClause:
		for _, a := range n.Args {
			if a.Naked && a.Name != nil && !keepsValues(n) {
				write(a.Name.Value)
			}
		}
	case *syntax.WordIter:
		write(n.Name.Value)
	case *syntax.ParamExp:
		if n.Param != nil && n.Exp != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
			write(n.Param.Value)
		}
	case *syntax.CallExpr:
		if name := commandName(n); name == "shift" || name == "set" && setsArguments(n) {
			write(positional)
		}
		for _, word := range n.Args[min(1, len(n.Args)):] {
			writesOfWord(word, write)
		}
	case *syntax.BinaryArithm:
		writesOfWord(n.X, write)
	case *syntax.UnaryArithm:
		writesOfWord(n.X, write)
	}
}

// writesOfWord takes NAME, and NAME=VALUE as env and docker do.
func writesOfWord(node syntax.Node, write func(variable string)) {
	word, isWord := node.(*syntax.Word)
	if !isWord || len(word.Parts) == 0 {
		return
	}
	if literal, ok := word.Parts[0].(*syntax.Lit); ok {
		name, _, hasValue := strings.Cut(literal.Value, "=")
		if syntax.ValidName(name) && (hasValue || len(word.Parts) == 1) {
			write(name)
		}
	}
}

// setsArguments reports whether a call of set has more than options.
func setsArguments(call *syntax.CallExpr) bool {
	for i, word := range call.Args[1:] {
		text := word.Lit()
		isOption := len(text) > 1 && text != "--" && strings.ContainsAny(text[:1], "-+")
		if !isOption && !strings.HasSuffix(call.Args[i].Lit(), "o") {
			return true
		}
	}
	return false
}

// keepsValues reports whether a declaration leaves a variable as it is when it gives no value.
func keepsValues(clause *syntax.DeclClause) bool {
	return clause.Variant.Value == "export" || clause.Variant.Value == "readonly"
}

// isLocal reports whether a declaration in a function makes its variables local.
func isLocal(clause *syntax.DeclClause) bool {
	return !keepsValues(clause) && !slices.ContainsFunc(clause.Args, func(a *syntax.Assign) bool {
		return a.Name == nil && a.Value != nil && strings.HasPrefix(a.Value.Lit(), "-") && strings.Contains(a.Value.Lit(), "g")
	})
}
