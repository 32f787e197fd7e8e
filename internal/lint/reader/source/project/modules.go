package project

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/layout"
	"example.com/mq/internal/lint/reader/source/outline"
)

// Module returns the file that from imports or includes by a name, or nil if it is not in the project.
func (p *Project) Module(from *outline.File, name string) *outline.File {
	if from.Path == "" {
		return nil
	}
	type module struct{ folder, name string }
	return Once(p, module{filepath.Dir(from.Path), name}, func() *Source { return p.findModule(from, name) }).file()
}

func (p *Project) findModule(from *outline.File, name string) *Source {
	path, endings, isRelative := modulePath(from.Language, name)
	folder := filepath.Dir(from.Path)
	if from.Language == outline.JavaScript && !isRelative && !strings.Contains(name, "/") {
		return nil
	}
	const mostLevels = 8
	for range mostLevels {
		for _, ending := range endings {
			if s := p.open(filepath.Join(folder, path+ending)); s != nil && s.Path != from.Path {
				return s
			}
		}
		if isRelative {
			return p.sampleOf(from, filepath.Join(folder, path), endings)
		}
		if folder == filepath.Dir(folder) {
			break
		}
		folder = filepath.Dir(folder)
	}
	if s := p.endingIn(from, path, endings); s != nil {
		return s
	}
	return p.sampleOf(from, path, endings)
}

// sampleOf returns the nearest sample of a module that is not checked in, such as secrets.example.h for secrets.h.
func (p *Project) sampleOf(from *outline.File, path string, endings []string) *Source {
	type samples struct{}
	all := Once(p, samples{}, func() map[string][]string {
		byName := map[string][]string{}
		for _, path := range p.tree.Paths() {
			if name := layout.WithoutSampleWord(filepath.Base(path)); name != filepath.Base(path) {
				byName[name] = append(byName[name], path)
			}
		}
		return byName
	})
	for _, ending := range endings {
		name := filepath.Base(path) + ending
		paths := all[name]
		if len(paths) == 0 || len(paths) > mostCandidates {
			continue
		}
		sample := slices.MaxFunc(paths, func(a, b string) int { return layout.Closeness(a, from.Path) - layout.Closeness(b, from.Path) })
		if sample != from.Path && p.canUse(from.Path, sample) {
			return p.openAs(sample, outline.LanguageOf(name))
		}
	}
	return nil
}

// modulePath returns the path that a module's name stands for, and the endings that its file may add to that.
func modulePath(language *outline.Language, name string) (path string, endings []string, isRelative bool) {
	switch language {
	case outline.Python:
		rest := strings.TrimLeft(name, ".")
		dots := len(name) - len(rest)
		return strings.Repeat("../", max(dots-1, 0)) + strings.ReplaceAll(rest, ".", "/"), []string{".py", "/__init__.py"}, dots > 0
	case outline.JavaScript:
		path = strings.TrimLeft(strings.TrimSuffix(name, ".js"), "@~$#")
		endings = []string{".ts", ".js", "/index.ts", "/index.js", ".tsx", ".jsx", ".mjs", ".cjs", ""}
		return strings.TrimPrefix(path, "/"), endings, strings.HasPrefix(name, ".")
	}
	return name, []string{""}, false
}

// open returns the source at a path. It need not be among the files of the run, as when a hook names only the changed ones.
func (p *Project) open(path string) *Source { return p.openAs(path, outline.LanguageOf(path)) }

func (p *Project) openAs(path string, language *outline.Language) *Source {
	if s := p.byPath[path]; s != nil {
		return s
	}
	if language == nil {
		return nil
	}
	type opened string
	return Once(p, opened(path), func() *Source {
		file, err := p.tree.Open(path)
		if err != nil {
			return nil
		}
		return NewSource(path, file.Text, language)
	})
}

// endingIn returns the nearest source whose path ends in a module's path, or nil if two are equally near.
func (p *Project) endingIn(from *outline.File, path string, endings []string) (found *Source) {
	best := -1
	for _, s := range near(p.byStem[stem(path+endings[0])], from.Path) {
		matches := func(ending string) bool { return strings.HasSuffix("/"+filepath.ToSlash(s.Path), "/"+path+ending) }
		if s.Path == from.Path || !slices.ContainsFunc(endings, matches) || !p.canUse(from.Path, s.Path) {
			continue
		}
		switch score := layout.Closeness(s.Path, from.Path); {
		case score > best:
			found, best = s, score
		case score == best:
			found = nil
		}
	}
	return found
}

// Visible returns the files whose names from can use as its own: its headers, or the modules of which it imports all.
func (p *Project) Visible(from *outline.File) []*outline.File {
	type visible struct{ *outline.File }
	return Once(p, visible{from}, func() []*outline.File {
		const most = 64
		files := []*outline.File{from}
		for i := 0; i < len(files); i++ {
			for _, imported := range files[i].Imports {
				if !imported.TakesAll || len(files) > most {
					continue
				}
				if f := p.Module(files[i], imported.Module); f != nil && !slices.Contains(files, f) {
					files = append(files, f)
				}
			}
		}
		return files[1:]
	})
}

// Imported returns the file that an import leads to, and the name in it. The name is "" for the module itself.
func (p *Project) Imported(b *outline.Binding) (module *outline.File, name string) {
	if len(b.Path) == 0 {
		return p.Module(b.File, b.Module), ""
	}
	name = b.Path[0]
	if b.Language == outline.Python {
		if submodule := p.Module(b.File, strings.TrimSuffix(b.Module, ".")+"."+name); submodule != nil {
			return submodule, ""
		}
	}
	module = p.Module(b.File, b.Module)
	if module == nil && strings.HasPrefix(b.Module, "@") {
		module = p.inWorkspace(b, name)
	}
	return module, name
}

// inWorkspace finds a name of a package such as @plant/shared in a folder that is named after it.
func (p *Project) inWorkspace(b *outline.Binding, name string) *outline.File {
	folder := "/" + filepath.Base(b.Module) + "/"
	files := nearest(p, b.File, name, func(f *outline.File) []*outline.File {
		defines := len(f.Functions[name])+len(f.Classes[name]) > 0 || slices.ContainsFunc(f.Shared[name], hasValue)
		if defines && strings.Contains("/"+filepath.ToSlash(f.Path), folder) {
			return []*outline.File{f}
		}
		return nil
	})
	if len(files) != 1 {
		return nil
	}
	return files[0]
}

// Required returns the module that a span such as require("./topics") loads, and whether it is such a span.
func (p *Project) Required(s outline.Span) (module *outline.File, isRequire bool) {
	if s.Len() != 4 || s.First() != "require" {
		return nil, false
	}
	name, isLiteral := s.Inside(s.From + 1).Literal()
	if !isLiteral {
		return nil, false
	}
	return p.Module(s.File, name), true
}
