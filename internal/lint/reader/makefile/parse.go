package makefile

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// maxIncludes bounds the files that one Makefile is followed into.
const maxIncludes = 32

// A parser goes through the lines of one file.
type parser struct {
	*makefile
	file  *textfile.File
	lines []textfile.Excerpt // those that are yet to be read
	rule  *rule              // the one that a line of a recipe would belong to
}

func (m *makefile) parse(file *textfile.File) {
	p := &parser{makefile: m, file: file, lines: slices.Collect(embedded.Lines(file.Whole()))}
	for len(p.lines) > 0 {
		prefix := p.recipePrefix()
		if p.rule != nil && strings.HasPrefix(p.lines[0].Text, prefix) {
			p.rule.recipe = append(p.rule.recipe, p.recipeLine(prefix))
		} else {
			p.readLine(embedded.Trim(p.logicalLine()))
		}
	}
}

func (p *parser) recipePrefix() string {
	if prefix := p.variables[".RECIPEPREFIX"].value.Text; prefix != "" {
		return prefix[:1]
	}
	return "\t"
}

func endsInBackslash(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// continuedLines takes the next line, and those that continue it.
func (p *parser) continuedLines() []textfile.Excerpt {
	end := 1
	for end < len(p.lines) && endsInBackslash(p.lines[end-1].Text) {
		end++
	}
	lines := p.lines[:end]
	p.lines = p.lines[end:]
	return lines
}

// recipeLine takes a line of a recipe. The shell gets its backslashes and line ends.
func (p *parser) recipeLine(prefix string) textfile.Excerpt {
	lines := p.continuedLines()
	for i, line := range lines {
		if strings.HasPrefix(line.Text, prefix) {
			lines[i] = embedded.From(line, len(prefix))
		}
	}
	return embedded.Join(lines, "\n")
}

// logicalLine takes any other line, with one space where it is continued.
func (p *parser) logicalLine() textfile.Excerpt {
	lines := p.continuedLines()
	for i := range len(lines) - 1 {
		lines[i] = embedded.TrimRight(lines[i].Slice(0, len(lines[i].Text)-1))
		lines[i+1] = embedded.TrimLeft(lines[i+1], " \t")
	}
	return embedded.Join(lines, " ")
}

func (p *parser) readLine(line textfile.Excerpt) {
	word, rest := embedded.CutWord(line)
	word, _, _ = strings.Cut(word, "(")
	switch word {
	case "ifeq", "ifneq", "ifdef", "ifndef":
		p.conditionals++
	case "endif":
		p.conditionals = max(p.conditionals-1, 0)
	case "else", "":
	case "include", "-include", "sinclude":
		p.include(rest)
	default:
		if word[0] != '#' {
			p.rule = nil
			p.readStatement(line)
		}
	}
}

func (p *parser) readStatement(line textfile.Excerpt) {
	line, isExported := withoutModifiers(line)
	if word, rest := embedded.CutWord(line); word == "define" {
		p.define(rest)
		return
	}
	if a, isAssignment := parseAssignment(line); isAssignment {
		p.exported[a.name] = p.exported[a.name] || isExported
		p.assign(p.variables, a)
		return
	}
	at := indexOutsideReferences(line.Text, ":#")
	switch {
	case isExported:
		p.export(line)
	case at >= 0 && line.Text[at] == ':':
		p.readRule(strings.Fields(line.Text[:at]), embedded.TrimLeft(embedded.From(line, at), ": \t"))
	case p.file == p.host.File:
		p.expand(withoutComment(line)) // for the sake of a $(shell ...)
	}
}

// withoutModifiers removes the keywords that may stand before an assignment.
func withoutModifiers(line textfile.Excerpt) (rest textfile.Excerpt, isExported bool) {
	const mostModifiers = 3
	for range mostModifiers {
		word, rest := embedded.CutWord(line)
		if word != "export" && word != "override" && word != "private" {
			break
		}
		line, isExported = rest, isExported || word == "export"
	}
	return line, isExported
}

func (p *parser) export(line textfile.Excerpt) {
	names := withoutComment(line).Text
	// The names are often computed from an included .env, as all that it sets.
	p.exportsAll = p.exportsAll || names == "" || strings.Contains(names, "$")
	for name := range strings.FieldsSeq(names) {
		p.exported[name] = true
	}
}

// readRule takes the targets of a rule, and what follows its colon.
func (p *parser) readRule(targets []string, rest textfile.Excerpt) {
	p.isOneShell = p.isOneShell || slices.Contains(targets, ".ONESHELL")
	p.exportsAll = p.exportsAll || slices.Contains(targets, ".EXPORT_ALL_VARIABLES")
	statement, isExported := withoutModifiers(rest)
	if a, isAssignment := parseAssignment(statement); isAssignment {
		p.exported[a.name] = p.exported[a.name] || isExported
		p.assignForTargets(targets, a)
		return
	}
	p.rule = &rule{}
	if len(targets) > 0 {
		p.rule.target = targets[0]
	}
	// An included file is read for its variables. Its recipes are checked where it is read itself.
	if p.file == p.host.File {
		p.rules = append(p.rules, p.rule)
	}
	if at := indexOutsideReferences(rest.Text, ";#"); at >= 0 && rest.Text[at] == ';' {
		p.rule.recipe = append(p.rule.recipe, embedded.From(rest, at+1))
	}
}

// define reads a variable whose value is the lines up to endef.
func (p *parser) define(header textfile.Excerpt) {
	a, hasOperator := parseAssignment(header)
	if !hasOperator {
		a.name, _ = embedded.CutWord(header)
		a.operator = "="
	}
	var body []textfile.Excerpt
	for depth := 1; len(p.lines) > 0; {
		line := p.logicalLine()
		switch word, _ := embedded.CutWord(line); word {
		case "define":
			depth++
		case "endef":
			depth--
		}
		if depth == 0 {
			break
		}
		body = append(body, line)
	}
	if body != nil {
		a.value, a.isVerbatim = embedded.Join(body, "\n"), true
		p.assign(p.variables, a)
	}
}

func (p *parser) include(names textfile.Excerpt) {
	p.rule = nil
	for name := range strings.FieldsSeq(p.expand(withoutComment(names)).Text) {
		path := filepath.Join(filepath.Dir(p.host.File.Path), name)
		if model.HasUnknown(name) || filepath.IsAbs(name) || p.included[path] || len(p.included) > maxIncludes {
			continue
		}
		p.included[path] = true
		file, err := p.host.Options.Tree.Open(path)
		if err == nil && p.host.Spend(len(file.Text)) {
			p.parse(file)
		}
	}
}

// indexOutsideReferences returns the offset of the first of some characters
// that is not in a $(...) and is not an escaped #, or -1.
func indexOutsideReferences(text, characters string) int {
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "$(") || strings.HasPrefix(rest, "${"):
			end := embedded.IndexClosing(rest[1:])
			if end < 0 {
				return -1
			}
			i += 1 + end
		case strings.HasPrefix(rest, `\#`) || strings.HasPrefix(rest, "$$"):
			i++
		case strings.IndexByte(characters, text[i]) >= 0:
			return i
		}
	}
	return -1
}

func withoutComment(line textfile.Excerpt) textfile.Excerpt {
	if at := indexOutsideReferences(line.Text, "#"); at >= 0 {
		return embedded.TrimRight(line.Slice(0, at))
	}
	return line
}
