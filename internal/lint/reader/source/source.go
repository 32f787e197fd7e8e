// Package source reads the calls of MQTT clients in source code other than Go.
//
// Package lex makes tokens, outline finds the scopes, calls and writes among them, project
// resolves names across files, and eval works out values. This package knows the clients.
package source

import (
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source/eval"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
	"example.com/mq/internal/text/textfile"
)

// The readers, one for each language.
var (
	Python     = newReader(outline.Python)
	JavaScript = newReader(outline.JavaScript)
	C          = newReader(outline.C)
	Java       = newReader(outline.Java)
	Kotlin     = newReader(outline.Kotlin)
	CSharp     = newReader(outline.CSharp)
	Rust       = newReader(outline.Rust)
)

func newReader(language *outline.Language) *reader.Reader {
	return &reader.Reader{
		Name:      language.Name,
		Doc:       language.Title + " code",
		MatchName: func(name reader.Name) bool { return name.HasExtension(language.Extensions...) },
		MatchContent: func(c *reader.Candidate) bool {
			return language.Interpreter != "" && c.Name.HasExtension("") && hasInterpreter(c.Start(100), language.Interpreter)
		},
		Read: func(file *textfile.File, options reader.Options) ([]*model.Document, error) {
			return read(file, language, options)
		},
	}
}

func hasInterpreter(text, interpreter string) bool {
	line, _, _ := strings.Cut(text, "\n")
	return strings.HasPrefix(line, "#!") && strings.Contains(line, interpreter)
}

func read(file *textfile.File, language *outline.Language, options reader.Options) ([]*model.Document, error) {
	if options.Tree == nil {
		options.Tree = reader.NewTree(nil)
	}
	tree := options.Tree
	// A wrapper's callers are in other files, so all the files of a language are analysed at once.
	type family struct{ *outline.Language }
	all := reader.Shared(tree, family{language.Family()}, func() *analysis { return analyse(project.Load(tree, language.Family()), false) })
	source := all.project.Source(file.Path)
	if source == nil || source.Text != file.Text || outline.LanguageOf(file.Path) != language {
		source = project.NewSource(filepath.Clean(file.Path), file.Text, language)
		all = analyse(project.New(tree, source), false)
	}
	documents := commandsIn(all.project, source, file, options)
	for _, err := range append([]error{unreadAWS(source)}, all.faults[source.Path]...) {
		if err != nil {
			documents = append(documents, skipping(file, err))
		}
	}
	if len(all.uses[source.Path]) == 0 {
		return documents, nil
	}
	program, tests := &model.Document{}, &model.Document{Test: true}
	for _, call := range all.callsIn(source, file.Whole()) {
		if call.inTest {
			tests.AddCall(call.uses...)
		} else {
			program.AddCall(call.uses...)
		}
	}
	return append(documents, program, tests), nil
}

// embedded returns a project of one piece of code, and its outline. Both are nil if the code cannot be lexed.
func embedded(language string, code textfile.Excerpt) (*project.Project, *outline.File) {
	for _, l := range outline.Languages {
		if l.Name != language {
			continue
		}
		source := project.NewSource("", code.Text, l)
		if file, err := source.Outline(); err == nil {
			return project.New(reader.NewTree(nil), source), file
		}
	}
	return nil, nil
}

// Uses returns the uses in a piece of code that is known to be about MQTT. The language is a value of --type.
func Uses(language string, code textfile.Excerpt) (uses []*model.Use) {
	p, _ := embedded(language, code)
	if p == nil {
		return nil
	}
	for _, call := range analyse(p, true).callsIn(p.Sources[0], code) {
		uses = append(uses, call.uses...)
	}
	return uses
}

// Assigned returns each value that a piece of code gives to a property, as in "msg.topic = ..." or "{topic: ...}".
// What is not known of a value has a mark. One place has several values if a loop or a branch gives it several.
func Assigned(language string, code textfile.Excerpt, property string) (values []textfile.Value) {
	p, file := embedded(language, code)
	if p == nil {
		return nil
	}
	for _, given := range file.Properties {
		if given.Name != property || given.Value.IsEmpty() {
			continue
		}
		texts, _ := eval.Each(p, file.Root, &eval.Budget{}, func(e *eval.Evaluator) string {
			return topicText(e.Value(eval.Expression{Span: given.Value}), property)
		})
		seen := map[string]bool{}
		for _, text := range texts {
			if !seen[text] {
				values = append(values, textfile.Value{Text: text, Place: code.PlaceOf(int(file.Tokens[given.Value.From].Offset))})
			}
			seen[text] = true
		}
	}
	return values
}
