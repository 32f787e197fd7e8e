// Package makefile reads the commands in a Makefile, by the rules of GNU make.
//
// make expands a recipe before the shell sees it, whatever quotes it holds. A name
// without brackets is one letter long, so $SYS is the variable S and then YS.
//
// parse.go goes through the lines, assign.go sets variables, and expand.go replaces them.
package makefile

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// Reader reads Makefile, GNUmakefile, Makefile.*, *.mk and *.mak.
var Reader = &reader.Reader{
	Name: "makefile",
	Doc:  "Makefiles",
	MatchName: func(name reader.Name) bool {
		return name == "makefile" || name == "gnumakefile" || name.HasExtension(".mk", ".mak") ||
			strings.HasPrefix(string(name), "makefile.") && !name.IsYAML() && !name.HasExtension(".toml")
	},
	Read: read,
}

// A makefile is the state of reading one file.
type makefile struct {
	host      *embedded.Host
	variables map[string]variable
	// ofTarget has the variables that are set for single targets.
	ofTarget map[string]map[string]variable
	// local has the variables of the current target, call or loop, the innermost last.
	local      []map[string]variable
	exported   map[string]bool
	exportsAll bool
	isOneShell bool

	rules        []*rule
	included     map[string]bool
	conditionals int // how many are open
	depth        int // of the expansion that is under way
}

// A rule is a target with its recipe.
type rule struct {
	target string
	recipe []textfile.Excerpt
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	// The name of the client may be in a variable of an included file.
	mayIncludeClient := strings.Contains(file.Text, "include ") && strings.Contains(file.Text, " -t ")
	if !mayIncludeClient && !embedded.NamesClient(file.Text) {
		return nil, nil
	}
	m := &makefile{
		host:      embedded.NewHost(file, options, embedded.Format{DoublesDollar: true}),
		variables: map[string]variable{},
		ofTarget:  map[string]map[string]variable{},
		exported:  map[string]bool{},
		included:  map[string]bool{file.Path: true},
	}
	m.parse(file)
	// Recipes are expanded last, with the values that variables have at the end of the file.
	for _, r := range m.rules {
		m.readRecipe(r)
	}
	return m.host.Documents(), nil
}

func (m *makefile) readRecipe(r *rule) {
	m.local = []map[string]variable{m.ofTarget[r.target]}
	var commands []textfile.Excerpt
	for _, line := range r.recipe {
		commands = append(commands, withoutPrefixes(m.expand(line)))
	}
	if m.isOneShell && commands != nil {
		commands = []textfile.Excerpt{embedded.Join(commands, "\n")}
	}
	for i, command := range commands {
		m.readCommand(command, r.recipe[i].PlaceOf(0).Line)
	}
}

func (m *makefile) readCommand(command textfile.Excerpt, line int) {
	m.host.ReadScript(embedded.Context{Shell: m.shell(), Variables: m.environmentFor(command), Statement: line}, command)
}

func (m *makefile) shell() embedded.Shell {
	program, _, _ := strings.Cut(m.variables["SHELL"].value.Text, " ")
	if shell := embedded.ShellNamed(program); shell != embedded.NoShell {
		return shell
	}
	return embedded.POSIX
}

// environmentFor returns the exported variables that a command refers to.
func (m *makefile) environmentFor(command textfile.Excerpt) *embedded.Scope {
	environment := &embedded.Scope{}
	for _, reference := range strings.Split(command.Text, "$")[1:] {
		name := embedded.NameAt(strings.TrimPrefix(reference, "{"))
		if _, isSet := m.lookup(name); m.exported[name] || isSet && m.exportsAll {
			environment.Set(name, m.valueOf(name, command.PlaceOf(0)).Text)
		}
	}
	return environment
}

// withoutPrefixes removes the @, - and + before each command of an expanded line. An
// unknown that is joined to the name of a client, as $(Q) often is, is taken to be one of those.
func withoutPrefixes(commands textfile.Excerpt) textfile.Excerpt {
	var lines []textfile.Excerpt
	isContinued := false
	for line := range embedded.Lines(commands) {
		if !isContinued {
			line = withoutPrefix(line)
		}
		lines = append(lines, line)
		isContinued = endsInBackslash(line.Text)
	}
	return embedded.Join(lines, "\n")
}

func withoutPrefix(line textfile.Excerpt) textfile.Excerpt {
	line = embedded.TrimLeft(line, "@-+ \t")
	first, _ := embedded.CutWord(line)
	if !strings.HasPrefix(first, string(model.Unknown)) {
		return line
	}
	known := model.FillUnknowns(first, "")
	if !embedded.StartsWithClient(known) || !strings.HasSuffix(first, known) {
		return line
	}
	return embedded.From(line, len(first)-len(known))
}
