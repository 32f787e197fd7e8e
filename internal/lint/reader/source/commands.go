package source

import (
	"path"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/lint/reader/source/eval"
	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
	"example.com/mq/internal/text/textfile"
)

// This file reads the commands by which a program runs one of mosquitto's clients.

var commandClients = []string{"mosquitto_pub", "mosquitto_sub", "mosquitto_rr"}

// namesCommand reports whether a text has the name of such a client, and not only a longer one such as mosquitto_publish.
func namesCommand(text string) bool {
	for {
		at := strings.Index(text, "mosquitto_")
		if at < 0 {
			return false
		}
		end := at
		for end < len(text) && lex.IsWordByte(text[end]) {
			end++
		}
		if slices.Contains(commandClients, text[at:end]) {
			return true
		}
		text = text[end:]
	}
}

// runsCommand reports whether a call may start a program. Java's and Rust's do not split a line as a shell does, so they are left out.
func runsCommand(c *outline.Call) bool {
	var names []string
	switch c.Language {
	case outline.Python:
		names = []string{"system", "popen", "run", "Popen", "call", "check_call", "check_output", "getoutput", "getstatusoutput", "create_subprocess_shell"}
	case outline.JavaScript:
		names = []string{"exec", "execSync", "execAsync", "execFile", "execFileSync", "spawn", "spawnSync"}
	case outline.C:
		names = []string{"system", "popen"}
	}
	return slices.Contains(names, c.Name)
}

// commandsIn returns a document for each command that a source runs, and one that says so if another could not be read.
func commandsIn(p *project.Project, source *project.Source, file *textfile.File, options reader.Options) (documents []*model.Document) {
	// A search is fastest from a rare letter.
	if !strings.Contains(source.Text, "quitto_") || !namesCommand(source.Text) {
		return nil
	}
	f, err := source.Outline()
	if err != nil {
		return []*model.Document{skipping(file, err)}
	}
	read := 0
	var budget eval.Budget
	for _, c := range f.Calls {
		if !runsCommand(c) {
			continue
		}
		place := file.PlaceOf(int(f.Tokens[c.At].Offset))
		lines, _ := eval.Each(p, c.Scope(), &budget, func(e *eval.Evaluator) string { return commandLine(e, c) })
		document := readCommand(lines, place, options)
		if len(document.Clients)+len(document.Expansions) > 0 {
			document.Test = p.InTest(f, c.At)
			documents = append(documents, document)
			read++
		}
	}
	if named := commandStrings(f); len(named) > read {
		place := file.PlaceOf(int(f.Tokens[named[0]].Offset))
		documents = append(documents, &model.Document{Skipped: []error{place.Errorf("not every command that runs an MQTT client could be read")}})
	}
	return documents
}

// commandLine returns what a call runs, as a shell would be given it.
func commandLine(e *eval.Evaluator, c *outline.Call) string {
	arguments := c.Arguments()
	command := e.Value(eval.Expression{Span: outline.Pick(arguments, 0, "args")})
	var words []string
	if rest := e.Value(eval.Expression{Span: outline.Pick(arguments, 1)}); rest.Kind == eval.List {
		words, command = []string{command.String()}, rest
	}
	if command.Kind != eval.List {
		return command.String()
	}
	for _, entry := range command.Entries {
		words = append(words, e.Value(entry.Expression).String())
	}
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// readCommand returns the uses in the lines that one call may run. Where there are several, one with a wrong topic may never be run.
func readCommand(lines []string, at textfile.Place, options reader.Options) *model.Document {
	document := &model.Document{}
	for _, line := range slices.Compact(slices.Sorted(slices.Values(lines))) {
		if !namesCommand(line) {
			continue
		}
		var code textfile.ExcerptBuilder
		code.Put(line, at)
		part, err := shell.ReadExcerpt(code.Excerpt(), nil, options)
		if err != nil {
			return &model.Document{}
		}
		for _, client := range part.Clients {
			for _, u := range client.Uses {
				if len(lines) > 1 && !reader.IsValid(u.Role, u.Text) {
					u.Text = model.NamedUnknown("topic")
				}
				u.Statement = int32(at.Line)
			}
			if len(client.Uses) > 0 {
				document.AddCall(client.Uses...)
			}
		}
		document.Expansions = append(document.Expansions, part.Expansions...)
	}
	return document
}

// commandStrings returns the strings of a file that start a client's command, less those that are only for people to read.
func commandStrings(f *outline.File) (tokens []int) {
	mayRun := slices.ContainsFunc(f.Calls, runsCommand)
	hasFlag := slices.ContainsFunc(f.Tokens, func(t lex.Token) bool { return t.Kind == lex.String && hasAny(t.Text+" ", `"-t `, " -t ", "--topic") })
	for i, t := range f.Tokens {
		if t.Kind != lex.String || !namesCommand(t.Text) || isForPeople(f, i) {
			continue
		}
		first, rest, _ := strings.Cut(strings.TrimSpace(t.Value()), " ")
		isStart := slices.Contains(commandClients, path.Base(first)) && (strings.HasPrefix(rest, "-") || rest == "" && hasFlag)
		if isStart || mayRun && shell.ShowsCall(t.Text) {
			tokens = append(tokens, i)
		}
	}
	return tokens
}

// isForPeople reports whether a string is a docstring, or is printed or logged.
func isForPeople(f *outline.File, at int) bool {
	if f.Language == outline.Python && f.Parent(at) < 0 && f.Lead(at).IsEmpty() {
		return true
	}
	open := f.Parent(at)
	if f.Text(open) == lex.TemplateStart {
		open = f.Parent(open)
	}
	name := strings.ToLower(f.Text(open - 1))
	return hasAny(name, "print", "log", "info", "debug", "warn", "error", "write") && !hasAny(name, "sprintf", "snprintf")
}
