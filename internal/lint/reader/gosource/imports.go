package gosource

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A module is what a go.mod declares.
type module struct{ path, folder string }

// moduleOf returns the module that a folder is in, or nil.
func (p *program) moduleOf(folder string) *module {
	if m, found := p.modules[folder]; found {
		return m
	}
	var m *module
	if modulePath := readModulePath(filepath.Join(folder, "go.mod")); modulePath != "" {
		m = &module{modulePath, folder}
		p.byPath[modulePath] = m
	} else if parent := filepath.Dir(folder); parent != folder {
		m = p.moduleOf(parent)
	}
	p.modules[folder] = m
	return m
}

func readModulePath(goMod string) string {
	if info, err := os.Stat(goMod); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	source, err := textfile.Read(goMod)
	if err != nil {
		return ""
	}
	for line := range strings.Lines(source.Text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "module" {
			return strings.Trim(words[1], "\"`")
		}
	}
	return ""
}

// folderOf returns where the package with an import path is, if that is in the module.
func (m *module) folderOf(importPath string) (folder string, found bool) {
	if m == nil {
		return "", false
	}
	rest, found := strings.CutPrefix(importPath+"/", m.path+"/")
	return filepath.Join(m.folder, rest), found && !strings.Contains(rest, "..")
}

// foldersNamedIn returns the module's folders that a file seems to import. It does not parse the file.
func (m *module) foldersNamedIn(text string) (folders []string) {
	if m == nil {
		return nil
	}
	text, _, _ = strings.Cut(text, "\nfunc ")
	for _, after := range strings.Split(text, `"`+m.path)[1:] {
		rest, _, _ := strings.Cut(after, `"`)
		if folder, found := m.folderOf(m.path + rest); found {
			folders = append(folders, folder)
		}
	}
	return folders
}

// An imported is a package that a file imports.
type imported struct {
	path   string
	folder *folder // nil for a package outside the program, and for a client library wherever it is
}

func (i *imported) lookUp(name string) *symbol {
	if i.folder == nil {
		return nil
	}
	return i.folder.packageNamed(i.folder.packageName()).lookUp(name)
}

// importNamed returns the package that a file knows by a name, or nil.
func (p *program) importNamed(f *file, name string) *imported {
	if f.imports != nil {
		return f.imports[name]
	}
	f.imports = map[string]*imported{}
	for _, spec := range f.syntax.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		i := &imported{path: importPath}
		if library := libraryAt(importPath); library == noLibrary || library == otherMQTT {
			i.folder = p.folderImported(f.folder, importPath)
		}
		switch {
		case spec.Name != nil:
			f.imports[spec.Name.Name] = i
		case i.folder != nil:
			f.imports[i.folder.packageName()] = i
		default:
			f.imports[likelyName(importPath)] = i
		}
	}
	return f.imports[name]
}

// folderImported returns the folder of the program that an import path names, or nil.
func (p *program) folderImported(from *folder, importPath string) *folder {
	const mostElements = 32
	if strings.Count(importPath, "/") > mostElements {
		return nil
	}
	if folder, found := from.module.folderOf(importPath); found {
		return p.folders[folder]
	}
	for prefix := importPath; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		if folder, found := p.byPath[prefix].folderOf(importPath); found {
			return p.folders[folder]
		}
	}
	if from.module != nil {
		return nil
	}
	// Without a go.mod, the end of the path is looked for below each folder above the importer.
	for _, end, _ := strings.Cut(importPath, "/"); end != "" && !isStandard(importPath); _, end, _ = strings.Cut(end, "/") {
		for above := from.path; above != filepath.Dir(above); above = filepath.Dir(above) {
			if found := p.folders[filepath.Join(above, end)]; found != nil && found != from {
				return found
			}
		}
	}
	return nil
}

// isStandard reports whether a path is below one of the standard library's folders of packages.
func isStandard(importPath string) bool {
	switch first, _, _ := strings.Cut(importPath, "/"); first {
	case "container", "crypto", "database", "encoding", "go", "io", "log", "math", "net", "os", "path", "sync", "text":
		return true
	}
	return false
}

// packageName returns the name of the package that an import of the folder gets.
func (d *folder) packageName() string {
	if d.name != "" {
		return d.name
	}
	for _, f := range d.files {
		clause, err := parser.ParseFile(token.NewFileSet(), "", f.text, parser.PackageClauseOnly)
		if err == nil && !isTest(f.path) && clause.Name.Name != "main" {
			d.name = clause.Name.Name
			break
		}
	}
	d.name = cmp.Or(d.name, "_")
	return d.name
}

// likelyName returns the name that a package outside the program has by custom.
func likelyName(importPath string) string {
	if library := libraryAt(importPath); library == pahoV3 || library == mochi {
		return "mqtt"
	}
	name := path.Base(importPath)
	if len(name) > 1 && name[0] == 'v' && strings.Trim(name[1:], "0123456789") == "" {
		name = path.Base(path.Dir(importPath))
	}
	name, _, _ = strings.Cut(name, ".")
	name = strings.TrimSuffix(name, "-go")
	return name[strings.LastIndexByte(name, '-')+1:]
}

// symbolOf returns the symbol of the program that a name or a package's name refers to, or nil.
func (p *program) symbolOf(f *file, node ast.Expr) *symbol {
	switch n := node.(type) {
	case *ast.Ident:
		if local, found := f.locals[n]; found {
			return local.symbol
		}
		return p.topLevel(f, n.Name)
	case *ast.SelectorExpr:
		if i := p.importOf(f, n.X); i != nil {
			return i.lookUp(n.Sel.Name)
		}
	}
	return nil
}

func (p *program) topLevel(f *file, name string) *symbol {
	if s := f.symbols[name]; s != nil {
		return s
	}
	if s := packageOf(f).lookUp(name); s != nil {
		return s
	}
	if i := p.importNamed(f, "."); i != nil {
		return i.lookUp(name)
	}
	return nil
}

// importOf returns the package that an expression is the name of, or nil.
func (p *program) importOf(f *file, node ast.Expr) *imported {
	name, ok := node.(*ast.Ident)
	if !ok || f.locals[name].symbol != nil {
		return nil
	}
	return p.importNamed(f, name.Name)
}
