package lint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"example.com/mq/internal/text/textfile"
)

// dependencyFolders hold other people's code, whether or not git ignores them.
var dependencyFolders = []string{"node_modules", "vendor", "site-packages", ".pio", ".piolibdeps", "managed_components"}

// An entry is a file to look at.
type entry struct {
	path     string
	inFolder bool // it was found in a folder, and not named by the user
}

// A listing is the files that some paths stand for.
type listing struct {
	entries   []entry
	hasFolder bool
	ignored   []Skip  // the files and folders that were not looked at
	faults    []error // the folders that could not be read
}

// list finds the files. An excluded one is left out even if it is named, as a hook names every changed file.
func (s *Selection) list() *listing {
	l := &listing{}
	for _, path := range s.Paths {
		switch {
		case path == stdinPath:
			l.entries = append(l.entries, entry{path: path})
		case isFolder(path):
			l.hasFolder = true
			s.walk(path, l)
		case s.Exclude.has(absolute(path), false):
			l.ignored = append(l.ignored, Skip{path, excluded})
		default:
			l.entries = append(l.entries, entry{path: path})
		}
	}
	return l
}

const excluded = "it is excluded"

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// absolute returns path as it is if the working directory is gone, and then opening it says so.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// walk lists the regular files under a folder.
func (s *Selection) walk(folder string, l *listing) {
	base := absolute(folder)
	ignore := newGitignore(base)
	// With the separator, a folder that is a link is followed.
	root := folder + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			l.faults = append(l.faults, err)
			return nil
		}
		relative, _ := filepath.Rel(folder, path)
		whole, reason := filepath.Join(base, relative), ""
		switch {
		case path == root:
		case found.IsDir() && found.Name() == ".git":
			return filepath.SkipDir
		case s.Exclude.has(whole, found.IsDir()):
			reason = excluded
		case !s.NoGitignore && ignore.has(whole, found.IsDir()):
			reason = "a .gitignore names it"
		case found.IsDir() && slices.Contains(dependencyFolders, found.Name()):
			reason = "such a folder holds other people's code; name it to have it read"
		case found.Type() == fs.ModeSymlink:
			reason = "it is a link; name it to have it read"
		}
		if reason != "" {
			l.ignored = append(l.ignored, Skip{path, reason})
		}
		switch {
		case reason != "" && found.IsDir():
			return filepath.SkipDir
		case found.IsDir():
			ignore.addFileOf(whole)
		case reason == "" && found.Type().IsRegular():
			l.entries = append(l.entries, entry{path: path, inFolder: true})
		}
		return nil
	})
}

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

// foldersUpToRepository returns an absolute folder and its parents, up to the one that
// has .git. Outside a repository it returns the folder alone.
func foldersUpToRepository(folder string) (folders []string, inRepository bool) {
	folders = []string{folder}
	for {
		last := folders[len(folders)-1]
		if _, err := os.Lstat(filepath.Join(last, ".git")); err == nil {
			return folders, true
		}
		if filepath.Dir(last) == last {
			return folders[:1], false
		}
		folders = append(folders, filepath.Dir(last))
	}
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
