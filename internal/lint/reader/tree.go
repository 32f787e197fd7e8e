package reader

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/mq/internal/text/textfile"
)

// A Tree is the files of one run, for a reader that follows one file to another.
// Readers run side by side, and its methods are safe for that.
type Tree struct {
	paths        []string
	repositories []string // their top folders, with no link in them
	byName       func() map[string][]string
	shared       sync.Map // of func() any
}

// NewTree returns the tree of some files. If it is given the repositories that hold them, it opens no other file outside those.
func NewTree(paths []string, repositories ...string) *Tree {
	t := &Tree{paths: paths}
	for _, top := range repositories {
		t.repositories = append(t.repositories, realPath(top))
	}
	t.byName = sync.OnceValue(func() map[string][]string {
		byName := map[string][]string{}
		for _, path := range paths {
			byName[filepath.Base(path)] = append(byName[filepath.Base(path)], path)
		}
		for _, paths := range byName {
			slices.Sort(paths)
		}
		return byName
	})
	return t
}

// Paths returns every file that the user named, or that is in a named folder and not
// ignored, of whatever kind. The caller must not change the list.
func (t *Tree) Paths() []string { return t.paths }

// Named returns the files that have exactly this name, in any folder.
func (t *Tree) Named(name string) []string { return t.byName()[name] }

// Shared returns what build makes. Within a run, build is called once for each key,
// which should be of a type of the caller's own, as for a context's values.
func Shared[T any](t *Tree, key any, build func() T) T {
	once, found := t.shared.Load(key)
	if !found {
		once, _ = t.shared.LoadOrStore(key, sync.OnceValue(build))
	}
	return once.(func() T)()
}

// Open reads a regular file, which need not be among Paths, and keeps it for the next caller.
func (t *Tree) Open(path string) (*textfile.File, error) {
	type key string
	type opened struct {
		file *textfile.File
		err  error
	}
	path = filepath.Clean(path)
	o := Shared(t, key(path), func() opened {
		if !isRegular(path) {
			return opened{err: fmt.Errorf("%s is not a file", path)}
		}
		if err := t.CheckInside(path); err != nil {
			return opened{err: err}
		}
		file, err := textfile.Read(path)
		return opened{file, err}
	})
	return o.file, o.err
}

// CheckInside refuses a file that is outside the repositories or in a .git folder, unless the
// user named it. Findings quote what they read, and a pull request must not get a secret into a CI log.
func (t *Tree) CheckInside(path string) error {
	_, isListed := slices.BinarySearch(t.Named(filepath.Base(path)), path)
	if isListed || len(t.repositories) == 0 {
		return nil
	}
	target := realPath(path)
	for _, top := range t.repositories {
		relative, err := filepath.Rel(top, target)
		if err == nil && filepath.IsLocal(relative) && !slices.Contains(strings.Split(filepath.ToSlash(relative), "/"), ".git") {
			return nil
		}
	}
	return fmt.Errorf("%s is outside the repository; name it to have it read", path)
}

// realPath returns an absolute path with no link in it. It returns "" if there is no such file.
func realPath(path string) string {
	whole, _ := filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(whole)
	return target
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Locate finds the file that the file at from calls name. A name is often the one that the file
// will have when it is installed, as /mosquitto/config/acl, so it is never looked up from the root
// of this machine. Locate tries a relative name beside from, and then takes the file of the tree
// whose path ends most like the name, or else one of that base name beside from.
func (t *Tree) Locate(from, name string) (path string, found bool) {
	folder := filepath.Dir(from)
	isAbsolute := strings.HasPrefix(name, "/") || filepath.IsAbs(name)
	name = filepath.FromSlash(name)
	if beside := filepath.Join(folder, name); !isAbsolute && isRegular(beside) {
		return beside, true
	}
	if candidates := t.Named(filepath.Base(name)); len(candidates) > 0 {
		return nearest(around(candidates, from), folder, name), true
	}
	beside := filepath.Join(folder, filepath.Base(name))
	return beside, isRegular(beside)
}

// around returns the sorted paths that are next to from, so that thousands of files of one name take linear time.
func around(paths []string, from string) []string {
	const eachSide = 32
	at, _ := slices.BinarySearch(paths, filepath.Clean(from))
	return paths[max(0, at-eachSide):min(len(paths), at+eachSide)]
}

// nearest returns the candidate that shares the most folders with the end of name and the start of folder.
func nearest(candidates []string, folder, name string) string {
	split := func(path string) []string { return strings.Split(path, string(filepath.Separator)) }
	start, end := split(folder), split(name)
	slices.Reverse(end)
	best, bestScore := "", -1
	for _, candidate := range candidates {
		parts := split(candidate)
		score := commonPrefix(split(filepath.Dir(candidate)), start)
		slices.Reverse(parts)
		score += commonPrefix(parts, end)
		if score > bestScore {
			best, bestScore = candidate, score
		}
	}
	return best
}

func commonPrefix(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
