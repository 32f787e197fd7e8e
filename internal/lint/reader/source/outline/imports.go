package outline

import (
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
)

// An Import is a module, a package or a header that a file names.
type Import struct {
	Module string
	// TakesAll is set when each of its names can be used as the file's own.
	TakesAll bool
}

// DefaultExport is the name under which a JavaScript module offers its main value.
const DefaultExport = "default"

func (p *parser) findImports() {
	for i, t := range p.Tokens {
		switch {
		case t.Text == "#include" && p.Kind(i+1) == lex.String:
			p.Imports = append(p.Imports, Import{Module: p.Tokens[i+1].Value(), TakesAll: true})
		case t.Kind != lex.Word:
		case t.Text == "require" && p.Text(i+1) == "(" && p.Kind(i+2) == lex.String:
			p.Imports = append(p.Imports, Import{Module: p.Tokens[i+2].Value()})
		case !p.startsStatement(i) && p.Text(i-1) != "pub" && p.Text(i-1) != "global":
		case p.Language == Python && (t.Text == "import" || t.Text == "from"):
			p.addPythonImport(p.restOfLine(i))
		case p.Language == JavaScript && (t.Text == "import" || t.Text == "export"):
			p.addJavaScriptImport(i)
		case t.Text == "import" || t.Text == "use" && p.Language == Rust || t.Text == "using" && p.Text(i+1) != "(" && p.Text(i+1) != "var":
			p.addPackageImport(i + 1)
		}
	}
}

// joined returns the text of a short span with nothing between its tokens.
func joined(s Span) string {
	var text strings.Builder
	for i := s.From; i < min(s.To, s.From+64); i++ {
		text.WriteString(s.Text(i))
	}
	return text.String()
}

// bindImport binds the last word of "name" or "name as alias" to a module, or to a member of it.
func (p *parser) bindImport(item Span, module string, path ...string) {
	if p.Kind(item.To-1) == lex.Word && !item.IsEmpty() {
		p.bind(Binding{Name: item.Last(), At: item.To - 1, Kind: Imported, Module: module, Path: path, Home: p.Root})
	}
}

func (p *parser) addPythonImport(line Span) {
	source, items := line.Cut("import")
	if items.IsBracketed() {
		items = p.Inside(items.From)
	}
	from := joined(source.After(source.From))
	if from != "" {
		p.Imports = append(p.Imports, Import{Module: from, TakesAll: items.First() == "*"})
	}
	for _, item := range items.Split(",") {
		name, alias := item.Cut("as")
		switch {
		case from != "":
			p.bindImport(item, from, name.First())
			continue
		case alias.IsEmpty():
			p.bindImport(item.Before(item.From+1), name.First())
		default:
			p.bindImport(item, joined(name))
		}
		p.Imports = append(p.Imports, Import{Module: joined(name)})
	}
}

func (p *parser) addJavaScriptImport(word int) {
	if p.Text(word+1) == DefaultExport {
		p.Export = p.Expression(word + 2)
		return
	}
	end := p.Expression(word).To
	if p.Text(end) == "," && p.Text(word) == "import" {
		end = p.Expression(end + 1).To
	}
	clause, source := p.Span(word+1, end).Cut("from")
	if source.IsEmpty() || p.Kind(source.From) != lex.String {
		return
	}
	module := p.Tokens[source.From].Value()
	p.Imports = append(p.Imports, Import{Module: module, TakesAll: clause.Len() == 1 && clause.First() == "*"})
	for _, part := range clause.Split(",") {
		switch {
		case part.Last() == "}":
			for _, item := range p.Inside(part.To - 1).Split(",") {
				name, _ := item.Cut("as")
				p.bindImport(item, module, name.Last())
			}
		case part.First() == "*":
			p.bindImport(part, module)
		default:
			p.bindImport(part, module, DefaultExport)
		}
	}
}

// addPackageImport notes an import of Java, Kotlin, C# or Rust. Their names are found without its help.
func (p *parser) addPackageImport(first int) {
	if p.Text(first) == "static" || p.Text(first) == "namespace" {
		first++
	}
	path := p.Expression(first)
	if star := p.Span(first, min(path.To, first+64)).Find("*"); star >= 0 {
		path.To = star + 1
	}
	if path.Find("=") < 0 {
		p.Imports = append(p.Imports, Import{Module: joined(path)})
	}
}
