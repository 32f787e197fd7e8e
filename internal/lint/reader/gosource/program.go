package gosource

import (
	"go/ast"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/parallel"
	"example.com/mq/internal/text/textfile"
)

// A program is the Go files of a run, with the rest of their packages and the packages of their
// modules that they import. A file is parsed only when something in it is needed.
type program struct {
	files   []*file
	folders map[string]*folder // by absolute path
	modules map[string]*module // by the absolute path of a folder in them
	byPath  map[string]*module // by module path
	// filesByWord has the files in which each capitalised word occurs. It is filled in on demand.
	filesByWord map[string][]*file

	// These keep what has been worked out.
	types        map[ast.Expr]goType
	callers      map[nameKey]map[*function][]*call
	writes       map[nameKey]*writesByTarget
	methods      map[nameKey][]*function
	implementers map[*ast.FuncType][]*function
	defaults     map[*ast.Ident][]value
	assigned     map[*ast.Ident]bool
	keyDefaults  map[string][]keyDefault
	// settingKeys has the keys that a setting is likely to have in a file, by the mark of its unknown.
	settingKeys map[string][]string

	typeDepth int
	// stepsLeft is how much more evaluation may be spent on callers. It starts in proportion to the size of the files.
	stepsLeft int64
}

// A folder is the Go files of one directory.
type folder struct {
	path     string
	module   *module // nil if there is no go.mod
	files    []*file
	name     string                // of the package that an import of the folder gets; see packageName
	packages map[string]*goPackage // by name; see packageOf
}

// A goPackage is the files of a folder that have one package name.
type goPackage struct {
	files []*file
	// symbols has those at the top level, and a method as "Type.Method". Build tags can give one name to several.
	symbols map[string][]*symbol
	// literals is filled in on demand, by literalsOf.
	literals map[*ast.StructType][]*literal
	// filesByWord is filled in on demand, by filesWith.
	filesByWord map[string][]*file
}

func newProgram() *program {
	return &program{
		folders: map[string]*folder{}, modules: map[string]*module{}, byPath: map[string]*module{},
		types: map[ast.Expr]goType{}, callers: map[nameKey]map[*function][]*call{}, writes: map[nameKey]*writesByTarget{},
		methods: map[nameKey][]*function{}, implementers: map[*ast.FuncType][]*function{},
		defaults: map[*ast.Ident][]value{}, assigned: map[*ast.Ident]bool{}, settingKeys: map[string][]string{},
	}
}

// load reads the Go files among paths, and the others that they depend on.
func load(paths []string) *program {
	p := newProgram()
	here, _ := os.Getwd() // without it, paths stay relative
	given := map[string]string{}
	var queue []*folder
	for _, path := range paths {
		if !strings.HasSuffix(path, ".go") {
			continue
		}
		absolute := path
		if !filepath.IsAbs(path) {
			absolute = filepath.Join(here, path)
		}
		given[absolute] = path
		queue = p.addFolder(queue, filepath.Dir(absolute))
	}
	for len(queue) > 0 {
		files := p.readFolders(queue, given)
		queue = nil
		for _, f := range files {
			for _, path := range f.folder.module.foldersNamedIn(f.text) {
				queue = p.addFolder(queue, path)
			}
		}
	}
	return p
}

// loadAlone makes a program of one file.
func loadAlone(source *textfile.File) *program {
	p := newProgram()
	f := &file{path: source.Path, text: source.Text, folder: &folder{}, isGiven: true}
	f.folder.files = []*file{f}
	p.files = f.folder.files
	return p
}

// addFolder appends the folder at path to queue, unless the program has it already.
func (p *program) addFolder(queue []*folder, path string) []*folder {
	if p.folders[path] != nil {
		return queue
	}
	p.folders[path] = &folder{path: path, module: p.moduleOf(path)}
	return append(queue, p.folders[path])
}

// readFolders adds the files of some folders to the program, and returns them. A file that the
// run was given keeps its path from there. One that cannot be read is left empty.
func (p *program) readFolders(folders []*folder, given map[string]string) (files []*file) {
	parallel.Each(folders, func(d *folder) {
		entries, _ := os.ReadDir(d.path)
		for _, entry := range entries {
			path := filepath.Join(d.path, entry.Name())
			if name, isGiven := given[path]; isGiven && entry.Type()&(os.ModeNamedPipe|os.ModeDevice) == 0 {
				d.files = append(d.files, &file{path: name, folder: d, isGiven: true})
			} else if entry.Type().IsRegular() && strings.HasSuffix(path, ".go") && !isTest(path) {
				d.files = append(d.files, &file{path: path, folder: d})
			}
		}
	})
	for _, d := range folders {
		files = append(files, d.files...)
	}
	parallel.Each(files, func(f *file) {
		if source, err := textfile.Read(f.path); err == nil {
			f.text = source.Text
		}
	})
	p.files = append(p.files, files...)
	return files
}

// parseAll returns those of some files that are valid Go, parsed.
func parseAll(files []*file) []*file {
	parallel.Each(slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.syntax != nil || f.fault != nil }), (*file).parse)
	return slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.fault != nil })
}

// packageOf returns the package of a parsed file.
func packageOf(f *file) *goPackage { return f.folder.packageNamed(f.syntax.Name.Name) }

// packageNamed returns one of the folder's packages, or nil.
func (d *folder) packageNamed(name string) *goPackage {
	if d.packages != nil {
		return d.packages[name]
	}
	d.packages = map[string]*goPackage{}
	for _, f := range parseAll(d.files) {
		pkg := d.packages[f.syntax.Name.Name]
		if pkg == nil {
			pkg = &goPackage{symbols: map[string][]*symbol{}}
			d.packages[f.syntax.Name.Name] = pkg
		}
		pkg.files = append(pkg.files, f)
		for _, key := range slices.Sorted(maps.Keys(f.symbols)) {
			pkg.symbols[key] = append(pkg.symbols[key], f.symbols[key])
		}
	}
	return d.packages[name]
}

// lookUp returns the symbol with a name, or nil if there is none or several.
func (pkg *goPackage) lookUp(name string) *symbol {
	if pkg == nil || len(pkg.symbols[name]) != 1 {
		return nil
	}
	return pkg.symbols[name][0]
}

// A nameKey is a name, and for one that is not exported the package that it is confined to.
type nameKey struct {
	name string
	pkg  *goPackage
}

func keyOf(name string, f *file) nameKey {
	if token.IsExported(name) && name[0] <= 'Z' {
		return nameKey{name: name}
	}
	return nameKey{name, packageOf(f)}
}

// filesWith returns the files that may use a name, parsed.
func (p *program) filesWith(key nameKey) []*file {
	if key.pkg != nil {
		return key.pkg.filesWith(key.name)
	}
	if p.filesByWord == nil {
		p.filesByWord = indexWords(p.files, 'A', 'Z')
	}
	return parseAll(p.filesByWord[key.name])
}

func (pkg *goPackage) filesWith(name string) []*file {
	const few = 64 // up to here, asking each file costs less than an index
	if len(pkg.files) <= few {
		return pkg.files
	}
	if pkg.filesByWord == nil {
		pkg.filesByWord = indexWords(pkg.files, '_', 0xff)
	}
	return pkg.filesByWord[name]
}

// indexWords returns the files in which each word occurs, for the words whose first byte is in a range.
func indexWords(files []*file, lowest, highest byte) map[string][]*file {
	index := map[string][]*file{}
	for _, f := range files {
		for i := 0; i < len(f.text); i++ {
			start := i
			for i < len(f.text) && isWordByte(f.text[i]) {
				i++
			}
			if i == start || f.text[start] < lowest || f.text[start] > highest {
				continue
			}
			word := f.text[start:i]
			if known := index[word]; len(known) == 0 || known[len(known)-1] != f {
				index[word] = append(known, f)
			}
		}
	}
	return index
}

func isWordByte(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c >= 0x80 }
