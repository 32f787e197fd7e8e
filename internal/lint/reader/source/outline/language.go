package outline

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
)

// A Language is how one language differs from the others, as far as finding a topic needs.
type Language struct {
	Name       string // its value of --type
	Title      string
	Extensions []string
	// Interpreter is what the #! line of a script with no extension names.
	Interpreter string
	Grammar     lex.Grammar

	LineEndsStatement bool     // no semicolon is needed
	TypeFollowsName   bool     // a declaration is "name: Type", and not "Type name"
	HasModules        bool     // a name from another file has to be imported from that file
	HasImplicitThis   bool     // a method reaches the members of its class by their bare names
	FunctionWord      string   // what every named function starts with, if anything does
	Arrow             string   // what stands between a lambda's parameters and its body
	NamedArgument     string   // what stands between an argument's name and its value
	ClassWords        []string // what starts a block of members
}

// The languages.
var (
	Python = &Language{
		Name: "python", Title: "Python", Extensions: []string{".py", ".pyw"}, Interpreter: "python", Grammar: lex.Python,
		LineEndsStatement: true, TypeFollowsName: true, HasModules: true, FunctionWord: "def", NamedArgument: "=",
	}
	JavaScript = &Language{
		Name: "javascript", Title: "JavaScript and TypeScript", Interpreter: "node", Grammar: lex.JavaScript,
		Extensions:        []string{".js", ".ts", ".mjs", ".cjs", ".jsx", ".tsx", ".mts", ".cts", ".html", ".htm", ".vue", ".svelte"},
		LineEndsStatement: true, TypeFollowsName: true, HasModules: true, Arrow: "=>",
		ClassWords: []string{"class", "enum", "interface", "namespace"},
	}
	C = &Language{
		Name: "c", Title: "C, C++ and Arduino", Grammar: lex.C,
		Extensions:      []string{".c", ".h", ".cpp", ".cc", ".cxx", ".hpp", ".hh", ".hxx", ".ino"},
		HasImplicitThis: true, ClassWords: []string{"class", "struct", "enum", "union", "namespace"},
	}
	Java = &Language{
		Name: "java", Title: "Java", Extensions: []string{".java", ".pde"}, Grammar: lex.Java,
		HasImplicitThis: true, Arrow: "->", ClassWords: []string{"class", "enum", "interface", "record"},
	}
	Kotlin = &Language{
		Name: "kotlin", Title: "Kotlin", Extensions: []string{".kt", ".kts"}, Grammar: lex.Kotlin,
		LineEndsStatement: true, TypeFollowsName: true, HasImplicitThis: true, FunctionWord: "fun", NamedArgument: "=",
		ClassWords: []string{"class", "interface", "object"},
	}
	CSharp = &Language{
		Name: "csharp", Title: "C#", Extensions: []string{".cs"}, Grammar: lex.CSharp,
		HasImplicitThis: true, Arrow: "=>", NamedArgument: ":",
		ClassWords: []string{"class", "struct", "enum", "interface", "record", "namespace"},
	}
	Rust = &Language{
		Name: "rust", Title: "Rust", Extensions: []string{".rs"}, Grammar: lex.Rust,
		TypeFollowsName: true, FunctionWord: "fn", ClassWords: []string{"struct", "enum", "impl", "trait", "mod"},
	}

	Languages = []*Language{Python, JavaScript, C, Java, Kotlin, CSharp, Rust}
)

// LanguageOf returns the language of a file by its extension, or nil.
func LanguageOf(path string) *Language {
	extension := strings.ToLower(filepath.Ext(path))
	for _, l := range Languages {
		if slices.Contains(l.Extensions, extension) {
			return l
		}
	}
	return nil
}

// Family returns the language that stands for all whose files can use each other's names.
func (l *Language) Family() *Language {
	if l == Kotlin {
		return Java
	}
	return l
}

// GrammarOf returns the grammar for a file of the language.
func (l *Language) GrammarOf(path string) lex.Grammar {
	if l == JavaScript {
		switch strings.ToLower(filepath.Ext(path)) {
		case ".html", ".htm", ".vue", ".svelte":
			return lex.Page
		case ".js", ".mjs", ".jsx", ".tsx":
			return lex.JSX
		}
	}
	return l.Grammar
}

// isKeyword reports whether a word starts or joins expressions, and so is no value and no type.
func isKeyword(word string) bool {
	switch word {
	case "if", "elif", "else", "for", "foreach", "while", "do", "switch", "case", "return", "await", "yield", "throw", "raise", "new",
		"in", "of", "is", "as", "not", "and", "or", "typeof", "assert", "catch", "goto", "co_await", "co_return", "lambda":
		return true
	}
	return false
}

// IsSelf reports whether a word names the object, or the class, that a method belongs to.
// Older JavaScript keeps it in "that" for its callbacks.
func IsSelf(word string) bool {
	return word == "self" || word == "this" || word == "cls" || word == "Self" || word == "that" || word == "_this"
}
