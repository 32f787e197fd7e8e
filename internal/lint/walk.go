package lint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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
	if len(s.Paths) > 1 {
		l.entries = withoutRepeats(l.entries)
	}
	return l
}

// withoutRepeats keeps the first entry for each file. It counts as named if any of them was.
func withoutRepeats(entries []entry) (kept []entry) {
	indexOf := make(map[string]int, len(entries))
	for _, e := range entries {
		whole := absolute(e.path)
		if i, seen := indexOf[whole]; seen {
			kept[i].inFolder = kept[i].inFolder && e.inFolder
			continue
		}
		indexOf[whole] = len(kept)
		kept = append(kept, e)
	}
	return kept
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

// repositoriesOf returns the top folders of the repositories that hold some paths, or none if a path is in no repository.
func repositoriesOf(paths []string) (tops []string) {
	for _, path := range paths {
		folders, inRepository := foldersUpToRepository(absolute(path))
		if !inRepository {
			return nil
		}
		tops = append(tops, folders[len(folders)-1])
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}
