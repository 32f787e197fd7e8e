package shell

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
)

const (
	// maxIncludeDepth bounds how many files are included inside each other, and mostIncludes how many in all.
	maxIncludeDepth = 16
	mostIncludes    = 256

	costOfLookUp = 1024
)

func isInclude(name string) bool { return name == "." || name == "source" }

// runFile runs a script or an included file in the current scope.
func (s *script) runFile(src *source) {
	if !slices.Contains(s.files, src) {
		s.files = append(s.files, src)
		s.budget += budgetPerByte * len(src.code.Text)
	}
	s.spent += len(src.code.Text)
	s.including = append(s.including, pathOf(src))
	s.runSource(src)
	s.including = s.including[:len(s.including)-1]
}

func pathOf(src *source) string { return filepath.Clean(src.code.File.Path) }

// include follows . FILE. A file that cannot be read may set any variable.
func (s *script) include(c command) {
	if len(c.args) < 2 {
		return
	}
	name := c.args[1].text
	s.spent += costOfLookUp
	src := s.locate(name)
	switch {
	case src == nil:
		s.missing.skip(s.source, s.source.placeOf(c.call).Errorf("the included file %.120q was not found", model.ShowUnknowns(name)))
		s.scope.unreadCode = s.now()
	case slices.Contains(s.including, pathOf(src)):
	case len(s.including) > maxIncludeDepth || len(s.files) > mostIncludes || s.hasSpent(1):
		s.skipOverLimit(c.call)
		s.scope.unreadCode = s.now()
	default:
		before, nesting := s.scope.jump, s.nesting
		s.nesting = 0
		s.runFile(src)
		s.nesting = nesting
		s.scope.jump = before // a return ends only the included file
		s.scope.included = true
	}
}

// reportMissing adds the includes that were not found to the results, if they may matter.
func (s *script) reportMissing() {
	if s.clientCalls > 0 || s.files[0].mayCall {
		s.results.add(s.missing, func(path string) string { return path })
	}
}

// locate returns the file that the current source includes by a name, or nil.
func (s *script) locate(name string) *source {
	tree, from := s.options.Tree, pathOf(s.source)
	name = knownEnd(name)
	if tree == nil || name == "" {
		return nil
	}
	// $0 and the working folder are those of the script, even in a file that it includes.
	if _, err := tree.Open(filepath.Join(filepath.Dir(from), filepath.FromSlash(name))); err != nil {
		from = pathOf(s.files[0])
	}
	found, ok := tree.Locate(from, name)
	// A script often has the name of its own settings, as /etc/default/NAME.
	if !ok || filepath.Clean(found) == pathOf(s.source) {
		return nil
	}
	type key string
	return reader.Shared(tree, key(filepath.Clean(found)), func() *source {
		file, err := tree.Open(found)
		if err != nil || strings.ContainsRune(file.Text, 0) {
			return nil
		}
		return newSource(file.Whole())
	})
}

// knownEnd returns the end of a path that is known. An unknown folder before it is taken for the script's own.
func knownEnd(name string) string {
	name = model.FillUnknowns(name, unknown)
	at := strings.LastIndex(name, unknown)
	if at < 0 {
		return name
	}
	end := name[at+len(unknown):]
	if _, rest, found := strings.Cut(end, "/"); found {
		return strings.TrimLeft(rest, "/")
	}
	// In $DIR$NAME.conf the name is not known, but in ${DIR}common.sh it is.
	if end == "" || at > 0 || strings.ContainsAny(end[:1], ".-_") {
		return ""
	}
	return end
}

// glob returns the files beside the script that a word of a loop stands for, or else the word.
func (s *script) glob(word field) []field {
	pattern := knownEnd(word.text)
	// A pattern among the folders could match any number of them.
	if !word.spread || pattern == "" || strings.ContainsAny(path.Dir(pattern), "*?[") {
		return []field{word}
	}
	s.spent += costOfLookUp
	folder := filepath.Dir(pathOf(s.source))
	// An installed path is tried with fewer and fewer of its folders, down to the last.
	for isInstalled := path.IsAbs(pattern); ; {
		matches, _ := filepath.Glob(filepath.Join(folder, filepath.FromSlash(pattern)))
		var names []field
		for _, match := range matches[:min(len(matches), mostIncludes+1)] {
			name, _ := filepath.Rel(folder, match)
			names = append(names, newField(filepath.ToSlash(name), nil))
		}
		if len(names) > 0 {
			return names
		}
		_, pattern, _ = strings.Cut(pattern, "/")
		if !isInstalled || !strings.Contains(pattern, "/") {
			return []field{word}
		}
	}
}
