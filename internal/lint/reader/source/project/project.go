// Package project finds what a name in source code refers to, in its own file or in another of the tree.
// A file is outlined only when something in it is needed. All of it is safe for several goroutines.
package project

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/mq/internal/lint/parallel"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source/layout"
	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/text/textfile"
)

// A Project is the files of one family of languages.
type Project struct {
	// Sources are in the order of their paths.
	Sources []*Source

	tree        *reader.Tree
	byPath      map[string]*Source
	byStem      map[string][]*Source
	definitions func() wordIndex
	calls       func() wordIndex
	bases       func() wordIndex
}

// A Source is one file.
type Source struct {
	// Path is "" for code that is part of another kind of file. Such code imports nothing.
	Path, Text string
	// Outline fails for a file that cannot be lexed, and for one that is not the project's own work.
	Outline func() (*outline.File, error)

	foreign error // why it is not the project's own work
}

// NewSource returns a file of a language.
func NewSource(path, text string, language *outline.Language) *Source {
	foreign := checkIsOwnWork(path, text, language)
	return &Source{Path: path, Text: text, foreign: foreign, Outline: sync.OnceValues(func() (*outline.File, error) {
		if foreign != nil {
			return nil, foreign
		}
		return outline.Parse(path, text, language, language.GrammarOf(path))
	})}
}

// IsForeign reports whether a tool made the file, or it was copied from a client. Such a file is never outlined.
func (s *Source) IsForeign() bool { return s.foreign != nil }

// file returns the outline of a source, or nil if there is none.
func (s *Source) file() *outline.File {
	if s == nil {
		return nil
	}
	f, _ := s.Outline()
	return f
}

// Load returns the project of the tree's files in a family of languages.
func Load(tree *reader.Tree, family *outline.Language) *Project {
	paths := slices.DeleteFunc(slices.Clone(tree.Paths()), func(path string) bool {
		language := outline.LanguageOf(path)
		return language == nil || language.Family() != family
	})
	slices.Sort(paths)
	paths = slices.Compact(paths)
	sources := make([]*Source, len(paths))
	parallel.For(len(paths), func(i int) {
		// A file that cannot be read is reported when its own turn comes.
		if file, err := textfile.Read(paths[i]); err == nil {
			sources[i] = NewSource(paths[i], file.Text, outline.LanguageOf(paths[i]))
		}
	})
	return New(tree, slices.DeleteFunc(sources, func(s *Source) bool { return s == nil })...)
}

// New returns the project of some sources.
func New(tree *reader.Tree, sources ...*Source) *Project {
	p := &Project{Sources: sources, tree: tree, byPath: make(map[string]*Source, len(sources)), byStem: map[string][]*Source{}}
	for _, s := range sources {
		p.byPath[s.Path] = s
		p.byStem[stem(s.Path)] = append(p.byStem[stem(s.Path)], s)
	}
	p.definitions = sync.OnceValue(func() wordIndex { return indexWords(sources, mayDefine) })
	p.calls = sync.OnceValue(func() wordIndex { return indexWords(sources, mayCall) })
	p.bases = sync.OnceValue(func() wordIndex { return indexWords(sources, mayExtend) })
	return p
}

// Source returns the source at a path, or nil.
func (p *Project) Source(path string) *Source { return p.byPath[filepath.Clean(path)] }

// HasFile reports whether a source has a name, less its extension.
func (p *Project) HasFile(name string) bool { return len(p.byStem[name]) > 0 }

// Mentions reports whether any source has a text.
func (p *Project) Mentions(text string) bool {
	type mention string
	return Once(p, mention(text), func() bool {
		return slices.ContainsFunc(p.Sources, func(s *Source) bool { return strings.Contains(s.Text, text) })
	})
}

// Once returns what build makes, and keeps it for the next caller with that key.
func Once[K comparable, T any](p *Project, key K, build func() T) T {
	type projectKey struct {
		project *Project
		key     K
	}
	return reader.Shared(p.tree, projectKey{p, key}, build)
}

// stem returns the name of a file without its extension, or that of its folder if the file stands for the folder.
func stem(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if name == "__init__" || name == "index" || name == "mod" {
		return filepath.Base(filepath.Dir(path))
	}
	return name
}

// A wordIndex has for each word the sources in which it stands in a certain way, in the order of their paths.
type wordIndex map[string][]*Source

// indexWords goes over the plain text, which is many times faster than lexing it.
func indexWords(sources []*Source, keep func(before, word, after string) bool) wordIndex {
	index := wordIndex{}
	for _, s := range sources {
		if s.IsForeign() {
			continue
		}
		for end := 0; end < len(s.Text); end++ {
			start := end
			for end < len(s.Text) && lex.IsWordByte(s.Text[end]) {
				end++
			}
			if word := s.Text[start:end]; word != "" && keep(s.Text[:start], word, s.Text[end:]) {
				if list := index[word]; len(list) == 0 || list[len(list)-1] != s {
					index[word] = append(list, s)
				}
			}
		}
	}
	return index
}

func nextByte(text string) byte {
	for i := range min(len(text), 80) {
		if text[i] > ' ' {
			return text[i]
		}
	}
	return 0
}

func mayCall(_, word, after string) bool {
	if nextByte(after) == '(' || strings.HasPrefix(after, "<") {
		return true
	}
	// A declaration may run a constructor, as in C++'s "Type name(arguments)" and C#'s "Type name = new(arguments)".
	isType := word[0] >= 'A' && word[0] <= 'Z' || strings.HasSuffix(word, "_t")
	return isType && len(after) > 1 && after[0] == ' ' && lex.IsWordByte(after[1])
}

func mayDefine(before, word, after string) bool {
	switch nextByte(after) {
	case '=', '{', ':', '[', ';', '<':
		return true
	case ',', ')', '"', '\'':
		return strings.Contains(word, "opic") // a parameter of a record, or a key
	case '(':
		return !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "new ") && !strings.HasSuffix(before, "= ")
	}
	before = strings.TrimRight(before[max(len(before)-40, 0):], " \t")
	return strings.HasSuffix(before, "define") || strings.HasSuffix(before, "class") || strings.HasSuffix(before, "enum")
}

// mostCandidates bounds the files that are searched for one name, which keeps the time linear.
const mostCandidates = 48

// near returns the sources if they are few. Otherwise it returns those
// under the highest folder around from that has few enough of them.
func near(sources []*Source, from string) []*Source {
	for end := 0; len(sources) > mostCandidates; {
		next := strings.IndexByte(from[end:], filepath.Separator)
		if next < 0 {
			return nil
		}
		end += next + 1
		first, _ := slices.BinarySearchFunc(sources, from[:end], comparePath)
		last, _ := slices.BinarySearchFunc(sources, from[:end]+"\xff", comparePath)
		sources = sources[first:last]
	}
	return sources
}

func comparePath(s *Source, path string) int { return strings.Compare(s.Path, path) }

// nearest returns what pick finds in the other files that may define a name, keeping to those closest to from.
func nearest[T any](p *Project, from *outline.File, name string, pick func(*outline.File) []T) (found []T) {
	best := -1
	for _, s := range near(p.definitions()[name], from.Path) {
		score := layout.Closeness(s.Path, from.Path)
		if score < best || s.Path == from.Path || !p.canUse(from.Path, s.Path) || s.file() == nil {
			continue
		}
		if more := pick(s.file()); len(more) > 0 {
			if score > best {
				found, best = nil, score
			}
			found = append(found, more...)
		}
	}
	return found
}

// canUse reports whether one file may be built with another. No program uses a test, or the files of another Arduino sketch.
func (p *Project) canUse(from, other string) bool {
	folder := filepath.Dir(other)
	if folder == filepath.Dir(from) {
		return p.isTest(from) || !p.isTest(other)
	}
	isSketch := p.byPath[filepath.Join(folder, filepath.Base(folder)+".ino")] != nil || layout.EndsIn(other, ".ino", ".pde")
	if isSketch && folder != "." && !strings.HasPrefix(from, folder+string(filepath.Separator)) {
		return false
	}
	return p.isTest(from) || !p.isTest(other)
}
