package lint

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"example.com/mq/internal/text/textfile"
)

// A patternSet is patterns in the syntax of .gitignore, for the paths under one folder.
type patternSet struct {
	folder  string // absolute
	matcher *gitignore.Matcher
}

func newPatternSet(folder string) *patternSet { return &patternSet{folder, gitignore.New("")} }

// relative returns an absolute path from the set's folder on. It is false for a path elsewhere.
func (p *patternSet) relative(path string) (string, bool) {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(p.folder, string(filepath.Separator)))
	rest = filepath.ToSlash(rest)
	return strings.TrimPrefix(rest, "/"), found && (rest == "" || rest[0] == '/')
}

func (p *patternSet) has(path string, isDir bool) bool {
	relative, within := p.relative(path)
	if !within {
		// A pattern with no slash still applies, as it does at any depth.
		relative = strings.TrimLeft(filepath.ToSlash(path), "/")
	}
	return p.matcher.MatchPath(relative, isDir)
}

// addFileOf adds the .gitignore of a folder, if it has one.
func (p *patternSet) addFileOf(folder string) {
	path := filepath.Join(folder, ".gitignore")
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if file, err := textfile.Read(path); err == nil {
		relative, _ := p.relative(folder)
		p.matcher.AddPatterns([]byte(file.Text), relative)
	}
}

// newGitignore returns what the .gitignore files above a folder say, up to the top of its
// repository. If they name the folder itself they are left out, since the user asked for it.
func newGitignore(folder string) *patternSet {
	above, _ := foldersUpToRepository(folder)
	set := newPatternSet(above[len(above)-1])
	for _, parent := range slices.Backward(above[1:]) {
		set.addFileOf(parent)
	}
	if len(above) > 1 && set.has(folder, true) {
		return newPatternSet(folder)
	}
	return set
}

// Exclusions are the files and folders that a user leaves out.
type Exclusions struct{ sets []*patternSet }

// Add excludes what a pattern in the syntax of .gitignore names, from a folder on.
func (x *Exclusions) Add(folder, pattern string) error {
	folder = absolute(folder)
	at := slices.IndexFunc(x.sets, func(set *patternSet) bool { return set.folder == folder })
	if at < 0 {
		at = len(x.sets)
		x.sets = append(x.sets, newPatternSet(folder))
	}
	pattern = strings.TrimSpace(pattern)
	if pattern == "" {
		return errors.New("the pattern is empty")
	}
	if rest, found := strings.CutPrefix(pattern, "./"); found {
		pattern = "/" + rest
	}
	matcher := x.sets[at].matcher
	before := len(matcher.Errors())
	matcher.AddPatterns([]byte(pattern), "")
	if faults := matcher.Errors(); len(faults) > before {
		return errors.New(faults[before].Message)
	}
	return nil
}

func (x *Exclusions) has(path string, isDir bool) bool {
	return slices.ContainsFunc(x.sets, func(set *patternSet) bool { return set.has(path, isDir) })
}
