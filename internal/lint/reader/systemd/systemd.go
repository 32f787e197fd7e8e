// Package systemd reads the commands of systemd's services.
//
// systemd splits a command into words and removes their quotes before it looks for
// variables, so no quote protects a $. It runs no shell, and a # within a line is plain text.
package systemd

import (
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.service, templates for them, and the drop-ins in *.service.d.
var Reader = &reader.Reader{
	Name: "systemd",
	Doc:  "systemd units",
	MatchName: func(name reader.Name) bool {
		return name.HasExtension(".service") || strings.HasSuffix(string(name), ".service.in") || strings.HasSuffix(string(name), ".service.j2")
	},
	MatchContent: matchDropIn,
	Read:         read,
}

func matchDropIn(c *reader.Candidate) bool {
	if !c.Name.HasExtension(".conf") {
		return false
	}
	const enough = 4096
	return strings.HasSuffix(filepath.Dir(c.Path), "service.d") || strings.Contains("\n"+c.Start(enough), "\n[Service]\n")
}

// A setting is one KEY=VALUE of the section [Service].
type setting struct {
	key   string
	value textfile.Excerpt
	line  int
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	if !embedded.NamesClient(file.Text) {
		return nil, nil
	}
	host := embedded.NewHost(file, options, embedded.Format{DoublesDollar: true})
	settings := serviceSettings(file)
	u := unit{host, environment(host, settings)}
	for _, s := range settings {
		if strings.HasPrefix(s.key, "Exec") {
			u.readCommands(s)
		}
	}
	return host.Documents(), nil
}

func serviceSettings(file *textfile.File) (settings []setting) {
	section := ""
	for _, line := range logicalLines(file) {
		key, _, isSetting := strings.Cut(line.Text, "=")
		switch {
		case strings.HasPrefix(line.Text, "["):
			section = line.Text
		case isSetting && section == "[Service]":
			value := embedded.WithoutTemplateTags(embedded.Trim(embedded.From(line, len(key)+1)))
			settings = append(settings, setting{strings.TrimSpace(key), value, line.PlaceOf(0).Line})
		}
	}
	return settings
}

// logicalLines joins each line that ends in a backslash to the next, and leaves out comments.
func logicalLines(file *textfile.File) (lines []textfile.Excerpt) {
	var parts []textfile.Excerpt
	for line := range embedded.Lines(file.Whole()) {
		line = embedded.Trim(line)
		backslashes := len(line.Text) - len(strings.TrimRight(line.Text, `\`))
		switch {
		case strings.HasPrefix(line.Text, "#") || strings.HasPrefix(line.Text, ";"):
		case backslashes%2 == 1:
			parts = append(parts, line.Slice(0, len(line.Text)-1))
		default:
			lines = append(lines, embedded.Join(append(parts, line), " "))
			parts = nil
		}
	}
	if parts != nil {
		lines = append(lines, embedded.Join(parts, " "))
	}
	return lines
}

// environment returns the variables of a service. Those of files override the others, in whatever order they are set.
func environment(host *embedded.Host, settings []setting) *embedded.Scope {
	variables := &embedded.Scope{}
	var files []string
	for _, s := range settings {
		switch {
		case s.key == "EnvironmentFile":
			files = append(files, strings.TrimPrefix(s.value.Text, "-"))
		case s.key == "Environment" && s.value.Text == "":
			variables = &embedded.Scope{}
		case s.key == "Environment":
			for _, word := range split(s.value) {
				name, value, _ := strings.Cut(word.Text, "=")
				variables.Set(name, value)
			}
		}
	}
	for _, name := range files {
		readEnvironmentFile(host, name, variables)
	}
	return variables
}

func readEnvironmentFile(host *embedded.Host, name string, variables *embedded.Scope) {
	path, isInTree := host.Options.Tree.Locate(host.File.Path, name)
	file, err := host.Options.Tree.Open(path)
	if !isInTree || err != nil || !host.Spend(len(file.Text)) {
		variables.AllowForUnreadFile()
		return
	}
	quoting := embedded.Quoting{
		Quotes:  `"'`,
		Special: func(r *embedded.Rewriter, quote byte) bool { return quote != '\'' && embedded.Unescape(r, '\\') },
	}
	for _, line := range logicalLines(file) {
		if name, _, isSetting := strings.Cut(line.Text, "="); isSetting {
			value := embedded.Trim(embedded.From(line, len(name)+1))
			variables.Set(strings.TrimSpace(name), quoting.Word(embedded.NewRewriter(value)).Text)
		}
	}
}
