package compose

import (
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// environment returns the variables that a shell in a service's container has.
func (p *project) environment(service yamldoc.Node) *embedded.Scope {
	variables := &embedded.Scope{}
	files := service.Get("env_file")
	for _, file := range append(files.Items(), files) {
		name := file.Text() + file.Get("path").Text()
		if name == "" {
			continue
		}
		if filepath.IsAbs(name) || !p.readEnvFile(filepath.Join(filepath.Dir(p.host.File.Path), name), variables) {
			variables.AllowForUnreadFile()
		}
	}
	for name, written := range p.host.Variables(service.Get("environment")) {
		value := p.interpolate(written).Text
		if value == "" {
			value, _ = p.interpolation.Variables.Lookup(name)
		}
		variables.Set(name, value)
	}
	return variables
}

// readEnvFile sets the variables of a file such as .env, and reports whether there is one.
func (p *project) readEnvFile(path string, variables *embedded.Scope) bool {
	file, err := p.host.Options.Tree.Open(path)
	if err != nil || !p.host.Spend(len(file.Text)) {
		return false
	}
	interpolation := p.interpolation
	interpolation.Variables = interpolation.Variables.Inner()
	for line := range embedded.Lines(file.Whole()) {
		line = embedded.Trim(line)
		if first, rest := embedded.CutWord(line); first == "export" {
			line = rest
		}
		name := embedded.NameAt(line.Text)
		rest := embedded.TrimLeft(embedded.From(line, len(name)), " \t")
		if name == "" || rest.Text == "" || rest.Text[0] != '=' && rest.Text[0] != ':' {
			continue
		}
		value := envValue(embedded.Trim(embedded.From(rest, 1)), interpolation)
		interpolation.Variables.Set(name, value)
		variables.Set(name, value)
	}
	return true
}

// envValue returns what the text after the = of an env file stands for.
func envValue(written textfile.Excerpt, interpolation embedded.Interpolation) string {
	switch {
	case strings.HasPrefix(written.Text, "'"):
		value, _, _ := strings.Cut(written.Text[1:], "'")
		return value
	case strings.HasPrefix(written.Text, `"`):
		special := func(r *embedded.Rewriter, _ byte) bool { return embedded.Unescape(r, '\\') || interpolation.Step(r) }
		return embedded.Quoting{Separators: embedded.Blanks, Quotes: `"`, Special: special}.Word(embedded.NewRewriter(written)).Text
	}
	value, _, _ := strings.Cut(written.Text, " #")
	// Compose keeps a comment that follows an empty value, but the value is there to be filled in.
	if strings.HasPrefix(value, "# ") {
		return ""
	}
	return interpolation.Apply(embedded.Trim(written.Slice(0, len(value)))).Text
}
