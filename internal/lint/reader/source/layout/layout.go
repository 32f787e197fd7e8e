// Package layout says what the path of a file tells about its place in a repository.
package layout

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader"
)

// IsTest reports whether a path is that of a test, by the name of the file or of a folder that it is in.
func IsTest(tree *reader.Tree, path string) bool {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "..") {
		// Where a project is kept says nothing about its files.
		type root struct{}
		path = strings.TrimPrefix(path, reader.Shared(tree, root{}, func() string { return commonFolder(tree.Paths()) }))
	}
	folder, name := filepath.Split(path)
	return isTestFile(name) || slices.ContainsFunc(strings.Split(filepath.ToSlash(folder), "/"), IsTestFolder)
}

func isTestFile(name string) bool {
	name = strings.TrimSuffix(name, filepath.Ext(name))
	return strings.HasPrefix(name, "test_") || name == "conftest" || name == "tests" || EndsIn(name, "_test", "_tests", ".test", ".spec", "Test", "Tests")
}

// IsTestFolder reports whether a folder or a module of some name holds tests.
func IsTestFolder(name string) bool {
	return slices.Contains([]string{"test", "tests", "__tests__", "__mocks__"}, name) || EndsIn(name, "Test", "Tests")
}

// EndsIn reports whether a name has one of some endings.
func EndsIn(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// commonFolder returns the folder that holds all of some paths, with its last separator.
func commonFolder(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	folder, _ := filepath.Split(paths[0])
	for _, path := range paths {
		for !strings.HasPrefix(path, folder) {
			folder, _ = filepath.Split(folder[:len(folder)-1])
		}
	}
	return folder
}

// Closeness grows by two with each folder that two paths share, and by one more for files of one folder.
func Closeness(a, b string) int {
	shared := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == filepath.Separator {
			shared += 2
		}
	}
	if filepath.Dir(a) == filepath.Dir(b) {
		shared++
	}
	return shared
}

// WithoutSampleWord returns config.h for config.h.example, config.sample.h, config_template.h or example.config.h.
func WithoutSampleWord(name string) string {
	for _, word := range []string{"example", "sample", "template", "dist", "default"} {
		before, after, found := strings.Cut(name, word)
		switch {
		case found && EndsIn(before, ".", "_", "-"):
			return before[:len(before)-1] + after
		case found && before == "" && strings.IndexAny(after, "._-") == 0 && strings.Contains(after[1:], "."):
			return after[1:]
		}
	}
	return name
}
